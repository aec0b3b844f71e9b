//! Targets' names, and which code runs where.

use hsalab_isa::Target;

fn target(id: &str) -> Option<Target> {
    Target::from_name(&format!("amdgcn-amd-amdhsa--{id}"))
}

#[test]
fn every_target_is_found_by_its_name() {
    for target in Target::all() {
        assert_eq!(Target::from_name(&target.to_string()), Some(target));
    }
}

#[test]
fn a_name_needs_the_triple_and_only_the_processors_features_in_order() {
    assert_eq!(Target::from_name("gfx90a"), None);
    for id in ["", "gfx9", "gfx1100:xnack-", "gfx90a:xnack-:sramecc+", "gfx90a:xnack"] {
        assert_eq!(target(id), None, "{id}");
    }
}

#[test]
fn code_runs_where_the_processor_and_every_feature_that_it_fixes_agree() {
    let device = target("gfx942:sramecc+:xnack-").unwrap();
    for id in ["gfx942", "gfx942:xnack-", "gfx942:sramecc+:xnack-", "gfx9-4-generic"] {
        assert!(target(id).unwrap().runs_on(device), "{id}");
    }
    for id in ["gfx90a", "gfx942:xnack+", "gfx942:sramecc-", "gfx9-generic"] {
        assert!(!target(id).unwrap().runs_on(device), "{id}");
    }
}
