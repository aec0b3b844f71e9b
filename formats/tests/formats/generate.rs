//! Arbitrary records, with small values to make them collide and extreme ones to make them overflow.

use hsalab_formats::trace::*;
use hsalab_formats::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use proptest::{collection, option};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

pub fn number() -> impl Strategy<Value = u64> {
    prop_oneof![4 => 0..8_u64, 1 => any::<u64>(), 1 => Just(u64::MAX)]
}

pub fn name() -> impl Strategy<Value = Name> {
    collection::vec(any::<u8>(), 0..150).prop_map(Name::from)
}

pub fn call() -> impl Strategy<Value = Call> {
    (std::array::from_fn(|_| number()), option::of(number()), option::of(number())).prop_map(
        |([id, thread, operation, start, end, result], parent, external)| {
            let call = crate::sample::call(id, Span::new(start, end)).result(result);
            call.thread(ThreadId(thread as u32))
                .operation(OperationId(operation as u32))
                .parent(parent.map(CorrelationId))
                .external(external.map(ExternalId))
        },
    )
}

pub fn dispatch() -> impl Strategy<Value = Dispatch> {
    let wide = (prop::array::uniform6(number()), prop::array::uniform3(prop::option::of(number())));
    (wide, any::<[u32; 5]>(), any::<[[u32; 3]; 2]>()).prop_map(|(wide, narrow, [grid, workgroup])| {
        let ([id, start, end, queue, index, kernel], [parent, external, stream]) = wide;
        let [thread, agent, ordinal, lds, scratch] = narrow;
        let work =
            Work::default().id(CorrelationId(id)).parent(parent.map(CorrelationId)).thread(ThreadId(thread));
        let work =
            work.external(external.map(ExternalId)).span(Span::new(start, end)).stream(stream.map(Handle));
        let packet =
            Packet::default().agent(AgentId(agent)).queue(QueueId(queue)).index(index).batch_ordinal(ordinal);
        let dispatch = Dispatch::default().work(work).packet(packet).kernel(KernelId(kernel));
        dispatch.grid(grid).workgroup(workgroup).lds_size(lds).scratch_size(scratch)
    })
}

pub fn records() -> impl Strategy<Value = Vec<Record>> {
    collection::vec(record(), 0..24)
}

fn record() -> impl Strategy<Value = Record> {
    (call(), name(), number(), any::<prop::sample::Index>()).prop_map(|(call, name, wide, pick)| {
        let (narrow, time) = (wide as u32, call.span.end);
        let (agent, kernel) = (AgentId(narrow), KernelId(wide));
        let work = Work::default().id(call.id).parent(call.parent).thread(call.thread).span(call.span);
        let packet = Packet::default().agent(agent).queue(QueueId(wide)).index(call.result);
        let argument = Argument::default().name(name.clone()).value(name.clone());
        let change = EnablementChange::default().time(time).thread(Some(call.thread)).state(Recording::Off);
        let window = Window::default().start(time).duration(Some(wide)).interval(call.result);
        let kinds: [Record; 26] = [
            call.into(),
            Operation::default().id(call.operation).name(name.clone()).returns(Returns::Status).into(),
            StatusName::default().code(wide).name(name.clone()).into(),
            Agent::default().id(agent).kind(AgentKind::Gpu).name(name.clone()).waves_per_unit(narrow).into(),
            Queue::default().id(packet.queue).agent(agent).into(),
            Stream::default().id(Handle(wide)).kind(StreamKind::PerThread).thread(Some(call.thread)).into(),
            Kernel::default().id(kernel).name(name.clone()).vgprs(Some(narrow)).into(),
            CallDetails::default().call(call.id).arguments(vec![argument; 2]).bytes(Some(wide)).into(),
            Marker::default().id(call.id).text(name.clone()).span(call.span).into(),
            Dispatch::default().work(work).packet(packet).kernel(kernel).grid([narrow, 1, 0]).into(),
            Copy::default().work(work).bytes(wide).rectangle(Some([narrow; 3])).into(),
            Barrier::default().work(work).packet(packet).kind(BarrierKind::Or).into(),
            Memset::default().work(work).packet(packet).bytes(wide).into(),
            Allocation::default().address(Address(wide)).span(call.span).into(),
            CodeObject::default().uri(name.clone()).time(time).into(),
            Runtime::default().release(name.clone()).newer_than_known(true).into(),
            Enablement::default().operations(vec![call.operation]).activities(vec![Activity::Copy]).into(),
            Enablement::default().change(Some(change.cause(ChangeCause::Pause))).into(),
            change.into(),
            Limits::default().windows(vec![window]).ranges(vec![name.clone()]).into(),
            OmittedKernel::default().kernel(kernel).dispatches(wide).into(),
            Note::default().message(name.clone()).into(),
            Label::default().subject(Subject::Thread).id(wide).name(name.clone()).into(),
            Loss::default().records(wide).detail(name).into(),
            Unfinished::default().work(work).packet(Some(packet)).kernel(Some(kernel)).into(),
            End::default().time(time).signal(Some(narrow)).into(),
        ];
        pick.get(&kinds).clone()
    })
}
