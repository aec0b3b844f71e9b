//! What a shell asks of the command. `rocr::shells` loads the scripts of zsh and fish.

use std::fs;

use crate::sandbox::{HSALAB, Ran, Sandbox};

/// What bash offers for the last word of a line.
fn offers(sandbox: &Sandbox, line: &str) -> String {
    let script = r#"source <("$0" completions bash)
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _hsalab hsalab "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo -n "${COMPREPLY[*]}""#;
    Ran::of(sandbox.command("bash").args(["-c", script, HSALAB]).args(line.split(' '))).success()
}

#[test]
fn bash_completes_subcommands_options_values_and_paths() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("faults.toml"), "").unwrap();
    for (line, expected) in [
        ("hsalab exp", "export explore"),
        ("hsalab trace --ker", "--kernel-trace --kernels --kernel-threads"),
        ("hsalab run --gpu mi2", "mi210 mi250"),
        ("hsalab run --rocm 7", "7.0 7.2"),
        ("hsalab run --clock ", "virtual host"),
        ("hsalab export -f c", "chrome csv"),
        ("hsalab conform --delivery b", "batched"),
        ("hsalab check --kinds c", "copy call"),
        ("hsalab run --config fa", "faults.toml"),
    ] {
        assert_eq!(offers(&sandbox, line), expected, "{line}");
    }
}

#[test]
fn the_version_is_the_packages() {
    assert_eq!(
        Sandbox::new().hsalab(&["--version"]).success(),
        concat!("hsalab ", env!("CARGO_PKG_VERSION"), "\n")
    );
}
