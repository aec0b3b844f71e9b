//! Turns the paths in a crate into dependencies between sibling modules, and finds their cycles.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::source::{Crate, Segments};

/// For each module, the siblings that it depends on, each with one path that shows it.
type Graph = BTreeMap<Segments, BTreeMap<Segments, String>>;

/// More `use`s than this in a row are taken to be going round in a circle.
const MOST_IMPORTS: usize = 8;

/// The shortest cycle through each module that is on one. Each is a line `a -> b -> a`, then a line for each step.
pub fn cycles(source: &Crate) -> Vec<String> {
    let graph = dependencies(source);
    let mut shown = BTreeSet::new();
    let mut cycles = Vec::new();
    for start in graph.keys() {
        let Some(cycle) = shortest_cycle(&graph, start).filter(|_| !shown.contains(start)) else { continue };
        let mut text = Vec::from_iter(cycle.iter().map(|module| module.join("::"))).join(" -> ");
        for step in cycle.windows(2) {
            text += &format!("\n    {}", graph[step[0]][step[1]]);
        }
        shown.extend(cycle);
        cycles.push(text);
    }
    cycles
}

fn dependencies(source: &Crate) -> Graph {
    let mut graph = Graph::new();
    for (user, module) in &source.modules {
        for path in &module.paths {
            let Some(target) = resolve(source, user, user, path, MOST_IMPORTS) else { continue };
            // The two modules part here, unless one holds the other.
            let Some(depth) = user.iter().zip(&target).position(|(ours, theirs)| ours != theirs) else {
                continue;
            };
            let siblings = graph.entry(user[..=depth].to_vec()).or_default();
            let example = || format!("{} names {}", user.join("::"), path.join("::"));
            siblings.entry(target[..=depth].to_vec()).or_insert_with(example);
        }
    }
    graph
}

/// The module that `path`, written in `scope`, leads to. It stops at the first that does not hold `user`, since what that
/// one re-exports is its own dependency. Gives `None` for another crate's path or a local name.
fn resolve(
    source: &Crate,
    user: &[String],
    scope: &[String],
    path: &[String],
    fuel: usize,
) -> Option<Segments> {
    let fuel = fuel.checked_sub(1)?;
    let mut place = scope.to_vec();
    for (index, name) in path.iter().enumerate() {
        let (module, child) = (&source.modules[&place], [&place[..], &path[index..=index]].concat());
        let through = |import: &[String], rest: &[String]| {
            resolve(source, user, &place, &[import, rest].concat(), fuel)
        };
        match name.as_str() {
            "crate" => place.clear(),
            "self" => {}
            "super" => _ = place.pop(),
            _ if source.modules.contains_key(&child) => place = child,
            _ => {
                if let Some(import) = module.imports.get(name) {
                    return through(import, &path[index + 1..]);
                }
                let is_ours = |glob: &&Segments| {
                    let child = [&place[..], &glob[..1]].concat();
                    ["crate", "super", "self"].contains(&&*glob[0]) || source.modules.contains_key(&child)
                };
                let mut globbed =
                    module.globs.iter().filter(is_ours).filter_map(|glob| through(glob, &path[index..]));
                let provides =
                    |found: &Segments| source.modules[found].items.contains(name) || found.contains(name);
                return globbed.find(provides).or((index > 0).then(|| place.clone()));
            }
        }
        if !user.starts_with(&place) {
            break;
        }
    }
    Some(place)
}

/// It starts and ends with `start`.
fn shortest_cycle<'a>(graph: &'a Graph, start: &'a Segments) -> Option<Vec<&'a Segments>> {
    let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        for next in graph.get(route[route.len() - 1]).into_iter().flat_map(BTreeMap::keys) {
            let longer = [&route[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if seen.insert(next) {
                routes.push_back(longer);
            }
        }
    }
    None
}
