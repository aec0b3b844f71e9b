//! Links lead somewhere, and some link leads to each page.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::manual::{Page, in_checkout};

/// The anchors of a page's headings, as GitHub spells them.
fn anchors(text: &str) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), None);
    for event in Parser::new(text) {
        match (event, &mut heading) {
            (Event::Start(Tag::Heading { .. }), _) => heading = Some(String::new()),
            (Event::Text(words) | Event::Code(words), Some(anchor)) => {
                let letters = words.to_lowercase().replace(' ', "-");
                anchor.extend(
                    letters.chars().filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter)),
                );
            }
            (Event::End(TagEnd::Heading(_)), _) => anchors.extend(heading.take()),
            _ => {}
        }
    }
    anchors
}

fn relative_links(page: &Page) -> impl Iterator<Item = String> {
    let links = Parser::new_ext(&page.text, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.into_string())
        }
        _ => None,
    });
    links.filter(|link| !link.contains("://"))
}

fn follow(page: &Page, link: &str) -> Option<PathBuf> {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let here = in_checkout(&page.name);
    let target = if path.is_empty() { here } else { here.with_file_name(path) }.canonicalize().ok()?;
    let is_found = anchor.is_empty() || anchors(&fs::read_to_string(&target).ok()?).contains(&anchor.into());
    is_found.then_some(target)
}

#[test]
fn every_link_and_anchor_resolves_and_no_page_is_an_orphan() {
    let pages = Vec::from_iter(Page::all().into_iter().chain([Page::read("CONTRIBUTING.md")]));
    let (mut reached, mut faults) = (BTreeSet::new(), Vec::new());
    for page in &pages {
        for link in relative_links(page) {
            match follow(page, &link) {
                Some(target) => reached.extend((!link.starts_with('#')).then_some(target)),
                None => faults.push(format!("{}: {link} leads nowhere", page.name)),
            }
        }
    }
    let is_reached = |page: &Page| reached.contains(&in_checkout(&page.name).canonicalize().unwrap());
    let orphans = pages.iter().filter(|page| page.name != "README.md" && !is_reached(page));
    faults.extend(orphans.map(|page| format!("nothing leads to {}", page.name)));
    assert!(faults.is_empty(), "{faults:#?}");
}
