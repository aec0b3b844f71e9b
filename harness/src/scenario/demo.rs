//! The workload of `hsalab demo`.

use super::{BufferId, Gpu, Kernel, Packet, Pattern, Place, QueueId, Scenario, SignalId};

const BATCHES: u8 = 4;
const LAYERS: usize = 3;
const BYTES: usize = 256 << 10;
const WEIGHTS: Pattern = Pattern(0);

/// Inference on a model that is split over two GPUs.
///
/// The weights go to the first GPU and from there to the second. Each batch is then copied in, runs through
/// the first half, crosses by a peer copy, runs through the second half and is copied out, while a side queue
/// on each GPU sums its activations. The host submits everything before it waits, so batches overlap.
///
/// ```
/// let demo = hsalab::scenario::demo();
/// assert_eq!((demo.gpus(), demo.validate()), (2, Ok(())));
/// ```
pub fn demo() -> Scenario {
    let mut scenario = Scenario::new();
    let halves = [Gpu(0), Gpu(1)].map(|gpu| GpuShare::new(&mut scenario, gpu));
    let [first, second] = &halves;

    let [weights, echo] = [(); 2].map(|()| scenario.buffer(Place::Host, BYTES));
    let echoed = scenario.signal(1);
    scenario
        .steps
        .fill(weights, WEIGHTS)
        .copy(weights, first.weights, first.loaded)
        .copy_after([first.loaded], first.weights, second.weights, second.loaded)
        .copy_after([second.loaded], second.weights, echo, echoed);

    let batches: Vec<_> = (1..=BATCHES).map(|batch| infer(&mut scenario, &halves, Pattern(batch))).collect();
    for signal in batches.into_iter().flatten() {
        scenario.steps.wait(signal);
    }
    scenario.steps.wait(echoed).verify(echo, WEIGHTS);
    scenario
}

/// Submits one batch, and gives the signals that together say that it is done.
fn infer(scenario: &mut Scenario, halves: &[GpuShare; 2], sample: Pattern) -> Vec<SignalId> {
    let [input, output] = [(); 2].map(|()| scenario.buffer(Place::Host, BYTES));
    scenario.steps.fill(input, sample);
    let (mut data, mut ready, mut ends) = (input, None, Vec::new());
    for half in halves {
        let (result, computed) = half.forward(scenario, data, ready);
        ends.push(half.summarise(scenario, result, computed));
        (data, ready) = (result, Some(computed));
    }
    let [returned, noticed] = [1, 1].map(|value| scenario.signal(value));
    scenario.steps.copy_after(ready, data, output, returned).handle(returned, noticed);
    ends.push(noticed);
    ends
}

/// One GPU's share of the model.
struct GpuShare {
    gpu: Gpu,
    main: QueueId,
    side: QueueId,
    weights: BufferId,
    loaded: SignalId,
}

impl GpuShare {
    fn new(scenario: &mut Scenario, gpu: Gpu) -> Self {
        let [main, side] = [(); 2].map(|()| scenario.queue(gpu));
        Self { gpu, main, side, weights: scenario.buffer(gpu, BYTES), loaded: scenario.signal(1) }
    }

    /// Fetches the input once it is ready, and runs the layers. Gives the result and its signal.
    fn forward(
        &self,
        scenario: &mut Scenario,
        input: BufferId,
        ready: Option<SignalId>,
    ) -> (BufferId, SignalId) {
        let [data, hidden] = [(); 2].map(|()| scenario.buffer(self.gpu, BYTES));
        let [arrived, computed] = [1, 1].map(|value| scenario.signal(value));
        scenario.steps.copy_after(ready, input, data, arrived);
        scenario.steps.submit(self.main, [Packet::after_all([self.loaded, arrived])]);
        for layer in 1..=LAYERS {
            let activation = Packet::compute(Kernel::Relu, hidden, data);
            scenario.steps.submit_each(
                self.main,
                [
                    Packet::compute(Kernel::Scale, data, hidden),
                    Packet::compute(Kernel::VectorAdd, self.weights, hidden),
                    if layer == LAYERS { activation.then(computed) } else { activation },
                ],
            );
        }
        (data, computed)
    }

    fn summarise(&self, scenario: &mut Scenario, data: BufferId, ready: SignalId) -> SignalId {
        let (sums, summed) = (scenario.buffer(self.gpu, BYTES), scenario.signal(1));
        let reduce = Packet::compute(Kernel::ReduceSum, data, sums).then(summed);
        scenario.steps.submit(self.side, [Packet::after_all([ready]), reduce]);
        summed
    }
}
