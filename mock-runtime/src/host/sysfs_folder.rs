//! A folder that holds a simulated machine's [`Sysfs`] as real files.
//!
//! It is named after its contents, so all runs on one machine share it. Each process checks every file before it uses
//! any. So it does not matter how many write at once, nor what a cleaner has removed. Writing leaves the
//! program's heap alone, so a run that writes has the same addresses as one that does not.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use hsalab_mock_model::platform::sysfs::{Content, Entry, MIXED_FOLDERS, Sysfs};

/// Adds links to the host's own devices, so that a program that lists devices finds those too.
pub(crate) fn add_hosts_devices(sysfs: &mut Sysfs) {
    for folder in MIXED_FOLDERS {
        let entries = fs::read_dir(Path::new("/sys").join(folder)).into_iter().flatten().flatten();
        for path in BTreeSet::from_iter(entries.map(|entry| entry.path())) {
            let target =
                hsalab_os::file::real_path(&path).ok().and_then(|it| it.into_os_string().into_string().ok());
            if let Some((name, target)) = path.file_name().and_then(|name| name.to_str()).zip(target) {
                sysfs.add_hosts(folder, name, target);
            }
        }
    }
}

/// Writes what is missing or wrong in a folder inside `cache`, and gives that folder's real path.
pub(crate) fn provide(cache: &Path, sysfs: &Sysfs) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    sysfs.entries.hash(&mut hasher);
    let folder = cache.join(format!("{:016x}", hasher.finish()));
    for Entry { path, content } in &sysfs.entries {
        let path = folder.join(path);
        if !holds(&path, content) {
            fs::create_dir_all(path.parent().unwrap_or(&folder))?;
            write(cache, &path, content)?;
        }
    }
    hsalab_os::file::real_path(&folder)
}

fn holds(path: &Path, content: &Content) -> bool {
    match content {
        Content::Folder => path.is_dir(),
        Content::File(bytes) => fs::read(path).is_ok_and(|found| found == *bytes),
        Content::Link(target) => fs::read_link(path).is_ok_and(|found| found == Path::new(target)),
    }
}

/// A reader never finds half of a file, nor a draft among the files that it lists.
fn write(cache: &Path, path: &Path, content: &Content) -> io::Result<()> {
    match content {
        Content::Folder => fs::create_dir_all(path),
        Content::Link(target) => {
            symlink(target, path).or_else(|error| holds(path, content).then_some(()).ok_or(error))
        }
        Content::File(bytes) => {
            let (draft, file) = create_draft(cache)?;
            hsalab_os::file::write_within_limit(&file, 0, bytes)
                .and_then(|()| fs::rename(&draft, path))
                .inspect_err(|_| _ = fs::remove_file(&draft))
        }
    }
}

/// Containers that share a cache may have processes of one id, so it takes the first name that is free.
fn create_draft(cache: &Path) -> io::Result<(PathBuf, fs::File)> {
    let mut number = 0_u64;
    loop {
        let draft = cache.join(format!("draft-{number}"));
        match fs::File::create_new(&draft) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return Ok((draft, created?)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_gone_or_changed_is_written_again() {
        let (cache, sysfs) = (tempfile::tempdir().unwrap(), Sysfs::of(&Default::default()));
        let node = provide(cache.path(), &sysfs).unwrap().join("class/kfd/kfd/topology/nodes/1");
        fs::remove_file(node.join("name")).unwrap();
        fs::write(node.join("gpu_id"), "7\n").unwrap();
        provide(cache.path(), &sysfs).unwrap();
        assert_eq!(
            ["name", "gpu_id"].map(|name| fs::read_to_string(node.join(name)).unwrap()),
            ["gfx90a\n", "1001\n"]
        );
    }
}
