//! The completion scripts, in the shells that are not everywhere.

use std::fs;

use crate::sandbox::{Ran, Sandbox};

fn with_script(shell: &str, file: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path(file), sandbox.hsalab(&["completions", shell]).success()).unwrap();
    sandbox
}

#[test]
fn fish_completes_values_and_paths() {
    let sandbox = with_script("fish", "hsalab.fish");
    for (line, expected) in
        [("run --gpu mi3", "mi300x"), ("export -f pe", "perfetto"), ("report hsa", "hsalab.fish")]
    {
        let script = format!("source hsalab.fish; complete --do-complete 'hsalab {line}'");
        let offers = Ran::of(sandbox.command("fish").args(["--no-config", "-c", &script])).success();
        assert!(offers.starts_with(expected), "{line}: {offers}");
    }
}

#[test]
fn zsh_completes_values_and_paths() {
    let sandbox = with_script("zsh", "_hsalab");
    // Only a shell on a terminal completes. Its `hsalab` writes down the words that it gets.
    let script = r#"zmodload zsh/zpty
        zpty shell zsh -fi
        zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; hsalab() { echo $@ >>typed }'
        zpty -w shell $'hsalab run --gpu mi30\t'
        zpty -w shell $'hsalab report _hs\t'
        zpty -w shell exit
        zpty -r shell || true"#;
    Ran::of(sandbox.command("timeout").args(["60", "zsh", "-fc", script]).env("TERM", "xterm")).success();
    assert_eq!(fs::read_to_string(sandbox.path("typed")).unwrap(), "run --gpu mi300x\nreport _hsalab\n");
}
