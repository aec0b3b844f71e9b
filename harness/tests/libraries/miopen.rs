//! MIOpen's driver, which checks one layer against a reference.

use crate::packaged::Packaged;
use crate::sample::Sample;
use crate::tally::{self, Verdict};

/// The seed picks N, C and S: the batch, the channels and an image's side.
const LAYERS: [&str; 18] = [
    "conv -n N -c C -H S -W S -k 8 -y 3 -x 3 -p 1 -q 1",
    "convfp16 -n N -c C -H S -W S -k 16 -y 1 -x 1",
    "convbfp16 -n N -c C -H S -W S -k 8 -y 3 -x 3 -u 2 -v 2",
    "pool --input NxCxSxS",
    "poolfp16 --input NxCxSxS",
    "lrn -n N -c C -H S -W S",
    "activ -n N -c C -H S -W S",
    "activfp16 -n N -c C -H S -W S",
    "softmax -n N -c C -H S -W S",
    "softmaxfp16 -n N -c C -H S -W S",
    "bnorm -n N -c C -H S -W S",
    "bnormfp16 -n N -c C -H S -W S",
    "reduce -D N,C,S,S",
    "tensorop -n N -c C -H S -W S",
    "gemm -m C -n S -k 32",
    "layernorm --in_n N --in_c C --in_d 0 --in_h S --in_w S",
    "dropout -d N,C,S,S",
    "bnorm -n N -c C -H S -W S --mode 1 --forw 0 --back 1",
];

#[test]
fn its_layers_verify() {
    let mut sample = Sample::new();
    for gpu in sample.gpus("mi210") {
        let mut program = Packaged::new("libmiopen1-tests", "MIOpenDriver", gpu);
        let cache = program.sandbox.path("miopen").display().to_string();
        program
            .variables
            .extend(["MIOPEN_USER_DB_PATH", "MIOPEN_CUSTOM_CACHE_DIR"].map(|name| (name, cache.clone())));
        // Debian's build lacks the sources of the assembly kernels, and fails once it has chosen one.
        program.variables.push(("MIOPEN_DEBUG_GCN_ASM_KERNELS", "0".into()));
        let mut cases = Vec::new();
        for layer in sample.some(LAYERS.to_vec(), sample.either(5, usize::MAX)) {
            let sizes =
                [("N", sample.one(&[2, 3])), ("C", sample.one(&[8, 12, 16])), ("S", sample.one(&[7, 8, 14]))];
            let line = sizes
                .iter()
                .fold(layer.to_owned(), |line, (name, size)| line.replace(name, &size.to_string()));
            cases.push((line.clone(), verify(&program, &line)));
        }
        tally::judge("MIOpenDriver", gpu, &cases, cases.len());
    }
}

/// The driver exits with 0 after bad options, and after some wrong results.
fn verify(program: &Packaged, line: &str) -> Verdict {
    let ran = program.run(&Vec::from_iter(line.split(' ').chain(["--verify", "1", "--iter", "1"])));
    let output = ran.stdout.to_lowercase();
    let is_right = ran.code == Some(0) && output.contains("verifies") && !output.contains("fail");
    Verdict::of_run(&ran).unwrap_or_else(|| if is_right { Verdict::Passed } else { Verdict::failed(&ran) })
}
