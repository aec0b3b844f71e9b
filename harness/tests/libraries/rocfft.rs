//! rocFFT's own comparison with FFTW, on small transforms. It compiles each one's kernels as it runs.

use crate::packaged::Packaged;
use crate::sample::Sample;
use crate::{google_test, tally};

/// Powers of two, products of small primes, and primes that take Bluestein's algorithm.
const LENGTHS: [&str; 12] =
    ["8", "64", "512", "4096", "81", "100", "336", "127", "1009", "48 20", "32 64", "8 6 10"];

#[test]
fn its_transforms_agree_with_fftw() {
    let mut sample = Sample::new();
    for gpu in sample.gpus("mi210") {
        let program = Packaged::new("librocfft0-tests", "rocfft-test", gpu);
        let mut cases = Vec::new();
        for lengths in sample.some(LENGTHS.to_vec(), sample.either(2, usize::MAX)) {
            let transform = format!(
                "--length {lengths} --transformType {} --precision {} --batchSize {}{}",
                sample.one(&[0, 1, 2, 3]),
                sample.one(&["half", "single", "double"]),
                sample.one(&[1, 3]),
                sample.one(&["", " --notInPlace"]),
            );
            let line = format!(
                "--seed {} --R 4 --V 4 --test_prob 0 --gtest_filter=manual.vs_fftw {transform}",
                sample.seed
            );
            let verdicts = google_test::run(&program, &Vec::from_iter(line.split(' ')));
            cases.extend(verdicts.into_iter().map(|(_, verdict)| (transform.clone(), verdict)));
        }
        tally::judge("rocFFT", gpu, &cases, cases.len() * 3 / 4);
    }
}
