//! The README, the manual and the help are true to the product.

mod examples;
mod links;
mod names;

use crate::sandbox::{HSALAB, Ran, Sandbox};

/// The help of the command, whose name is empty, and of each subcommand.
fn helps() -> Vec<(String, String)> {
    let sandbox = Sandbox::new();
    let help =
        |name: &str| Ran::of(sandbox.command(HSALAB).args(name.split_whitespace()).arg("--help")).success();
    let top = help("");
    let listed =
        top.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names = names.filter(|name| !["", "help"].contains(name)).chain([""]);
    names.map(|name| (name.to_owned(), help(name))).collect()
}
