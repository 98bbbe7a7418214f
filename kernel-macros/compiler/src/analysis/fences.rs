//! Which memory each barrier must order.

use std::ops::Range;

use crate::ir::*;

/// The memory that is used both before a barrier and after it, and written on at least one side.
#[derive(Clone, Copy)]
pub struct Fence {
    pub shared: bool,
    pub buffers: bool,
}

/// Where something may run, in the order of the text. In a loop, that is anywhere in the loop.
type Extent = Range<usize>;

/// Of all the accesses to one kind of memory, and of the writes among them.
#[derive(Default)]
struct Uses {
    all: Option<Extent>,
    writes: Option<Extent>,
}

/// One for each barrier, in the order of the text.
pub fn fences(module: &Module) -> Vec<Fence> {
    let mut survey = Survey { module, position: 0, uses: Default::default(), barriers: Vec::new() };
    survey.block(&module.body, None);
    let fence = |barrier: &Extent| {
        let [shared, buffers] = survey.uses.each_ref().map(|uses| match uses {
            Uses { all: Some(all), writes: Some(writes) } => {
                let crosses =
                    |a: &Extent, b: &Extent| a.start < barrier.end && b.end > barrier.start;
                crosses(all, writes) || crosses(writes, all)
            }
            _ => false,
        });
        Fence { shared, buffers }
    };
    survey.barriers.iter().map(fence).collect()
}

struct Survey<'m> {
    module: &'m Module,
    position: usize,
    /// Of shared memory, and of writable buffers.
    uses: [Uses; 2],
    barriers: Vec<Extent>,
}

impl Survey<'_> {
    /// `around` is the outermost loop.
    fn block(&mut self, block: &Block, around: Option<&Extent>) {
        for statement in block {
            let start = self.position;
            self.position += 1;
            match statement {
                Statement::Do(Instruction { op, .. }) => {
                    self.note(*op, around.cloned().unwrap_or(start..start + 1));
                }
                Statement::Loop { body, .. } if around.is_none() => {
                    let mut end = self.position;
                    each_statement(body, &mut |_| end += 1);
                    self.block(body, Some(&(start..end)));
                }
                _ => statement.blocks().for_each(|inner| self.block(inner, around)),
            }
        }
    }

    fn note(&mut self, op: Op, extent: Extent) {
        let uses = match op.location() {
            None if op == Op::Barrier => return self.barriers.push(extent),
            Some(Location::Variable(id)) if self.module.variables[id.0].space == Space::Shared => {
                &mut self.uses[0]
            }
            Some(Location::Buffer(buffer, ..)) if self.module.buffers[buffer].is_writable => {
                &mut self.uses[1]
            }
            _ => return,
        };
        let writes = op.has_effect().then_some(&mut uses.writes);
        for known in writes.into_iter().chain([&mut uses.all]) {
            known.get_or_insert(extent.clone()).end = extent.end;
        }
    }
}
