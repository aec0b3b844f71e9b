//! Reads a crate's modules, with the paths that each one names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

/// `["crate", "a", "B"]` for `crate::a::B`. A module's own path starts below the crate, as `["a"]`.
pub type Segments = Vec<String>;

/// Gives the text of a file under `src/`, if there is one.
type Files<'a> = &'a dyn Fn(&Path) -> Option<String>;

const DEFINING: [&str; 7] = ["const", "enum", "fn", "static", "struct", "trait", "type"];

#[derive(Default)]
pub struct Module {
    /// The names of the items that it defines.
    pub items: BTreeSet<String>,
    /// What each `use` binds, by its name here.
    pub imports: BTreeMap<String, Segments>,
    /// The `a::b` of each `use a::b::*`.
    pub globs: Vec<Segments>,
    /// Every path in the module, in a `use` or elsewhere.
    pub paths: Vec<Segments>,
}

#[derive(Default)]
pub struct Crate {
    pub modules: BTreeMap<Segments, Module>,
}

impl Crate {
    /// Reads the file `top`, and the modules that it declares.
    pub fn read(top: &str, files: Files) -> Self {
        let mut this = Self::default();
        this.scan(&[], lex(files(top.as_ref()), top), files);
        this
    }

    fn scan(&mut self, module: &[String], stream: TokenStream, files: Files) {
        self.modules.entry(module.to_vec()).or_default();
        let tokens = Vec::from_iter(stream);
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            let own = self.modules.get_mut(module).unwrap();
            rest = match (first, after) {
                (TokenTree::Punct(hash), [TokenTree::Group(attribute), item @ ..])
                    if hash.as_char() == '#' =>
                {
                    let attribute = attribute.to_string().replace(' ', "");
                    let is_ignored = attribute == "[cfg(test)]" || attribute == "[macro_export]";
                    if is_ignored { after_item(item) } else { item }
                }
                (TokenTree::Ident(word), [TokenTree::Ident(name), body, after @ ..]) if word == "mod" => {
                    let child = [module, &[name.to_string()]].concat();
                    let stream = match body {
                        TokenTree::Group(body) => body.stream(),
                        _ => module_file(&child, files),
                    };
                    self.scan(&child, stream, files);
                    after
                }
                (TokenTree::Ident(word), _) if word == "use" => {
                    let end = after.iter().position(|token| is(token, ';')).unwrap_or(0);
                    own.add_use(&[], &after[..end]);
                    &after[end..]
                }
                (TokenTree::Ident(word), [TokenTree::Ident(name), ..])
                    if DEFINING.iter().any(|it| word == it) =>
                {
                    own.items.insert(name.to_string());
                    after
                }
                (TokenTree::Ident(_), _) => {
                    let (path, after) = split_path(rest);
                    // A lone name in lower case is far more often a variable than a module.
                    if path.len() > 1 || path[0].starts_with(char::is_uppercase) {
                        own.paths.push(path);
                    }
                    after
                }
                (TokenTree::Group(group), _) => {
                    self.scan(module, group.stream(), files);
                    after
                }
                _ => after,
            };
        }
    }
}

impl Module {
    /// Takes one tree of a `use`, such as `b::{self, C as D}`, below `prefix`.
    fn add_use(&mut self, prefix: &[String], tree: &[TokenTree]) {
        let (segments, rest) = split_path(tree);
        let mut path = [prefix, &segments].concat();
        path.pop_if(|last| last == "self" && !prefix.is_empty());
        let name = match rest {
            [.., TokenTree::Group(group)] => {
                let tokens = Vec::from_iter(group.stream());
                let trees = tokens.split(|token| is(token, ',')).filter(|tree| !tree.is_empty());
                return trees.for_each(|tree| self.add_use(&path, tree));
            }
            [.., last] if is(last, '*') => {
                self.globs.push(path.clone());
                None
            }
            [.., alias] => Some(alias.to_string()),
            [] => path.last().cloned(),
        };
        self.imports.extend(name.map(|name| (name, path.clone())));
        self.paths.push(path);
    }
}

fn module_file(module: &[String], files: Files) -> TokenStream {
    let stem = module.join("/");
    lex([".rs", "/mod.rs"].iter().find_map(|end| files(format!("{stem}{end}").as_ref())), &stem)
}

fn lex(text: Option<String>, name: &str) -> TokenStream {
    let text = text.unwrap_or_else(|| panic!("the module {name} has no file"));
    text.parse().unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// Splits off a leading `a::b::c`.
fn split_path(mut tokens: &[TokenTree]) -> (Segments, &[TokenTree]) {
    let mut path = Vec::new();
    while let [TokenTree::Ident(name), after @ ..] = tokens {
        path.push(name.to_string());
        match after {
            [TokenTree::Punct(colon), second, after @ ..]
                if colon.as_char() == ':' && colon.spacing() == Spacing::Joint && is(second, ':') =>
            {
                tokens = after;
            }
            _ => return (path, after),
        }
    }
    (path, tokens)
}

/// What follows the first `;` or `{ ... }`.
fn after_item(tokens: &[TokenTree]) -> &[TokenTree] {
    let is_block =
        |token: &_| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
    tokens.iter().position(|token| is(token, ';') || is_block(token)).map_or(&[], |end| &tokens[end + 1..])
}

fn is(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}
