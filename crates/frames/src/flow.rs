//! A graph, read once into the form that the passes work on.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use smallvec::{SmallVec, smallvec};

use crate::{Block, Class, Exit, Graph, Point, Step, Value};

/// The reachable blocks of a [`Graph`], with their order and predecessors.
#[derive(Clone, Debug)]
pub struct Flow {
    nodes: PerBlock<Node>,
    /// The reachable blocks in reverse postorder: only an edge that closes a cycle leads back.
    pub(crate) order: Vec<Block>,
    pub(crate) classes: Vec<Class>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    /// The position in [`Flow::order`].
    pub(crate) rank: u32,
    /// The position in the depth-first search's preorder.
    pub(crate) visit: u32,
    pub(crate) params: Vec<Value>,
    /// The steps and then the exit, without their constant operands.
    ///
    /// The result of an invoked step is not live on the way to its failure block, so that no pass
    /// needs to know on which edge it is defined.
    pub(crate) steps: Vec<Step>,
    pub(crate) calls: bool,
    pub(crate) jumps: bool,
    pub(crate) returns: bool,
    /// The failure block, if the exit is a call.
    pub(crate) handler: Option<Block>,
    pub(crate) successors: SmallVec<[Block; 2]>,
    /// Each edge that leads here, as a block and the index of a successor.
    pub(crate) predecessors: SmallVec<[(Block, u32); 2]>,
}

impl Flow {
    /// Reads the blocks that the entry of `graph` reaches.
    pub fn read(graph: &impl Graph) -> Flow {
        let classes: Vec<_> =
            (0..graph.value_count() as u32).map(|value| graph.class(Value(value))).collect();
        let mut nodes = PerBlock(vec![Node::default(); graph.block_count()]);
        let mut order = Vec::new();
        let mut visits = 0;
        let mut path = vec![(Block(0), 0)];
        nodes[Block(0)] = Node::read(graph, Block(0), &classes);
        while let Some((block, edge)) = path.pop() {
            let Some(&successor) = nodes[block].successors.get(edge as usize) else {
                order.push(block);
                continue;
            };
            path.push((block, edge + 1));
            if nodes[successor].steps.is_empty() {
                visits += 1;
                nodes[successor] = Node { visit: visits, ..Node::read(graph, successor, &classes) };
                path.push((successor, 0));
            }
            nodes[successor].predecessors.push((block, edge));
        }
        order.reverse();
        for (&block, rank) in order.iter().zip(0..) {
            nodes[block].rank = rank;
        }
        Flow { nodes, order, classes }
    }

    pub(crate) fn node(&self, block: Block) -> &Node {
        &self.nodes[block]
    }

    /// A table with `value` for every block.
    pub(crate) fn table<T: Clone>(&self, value: T) -> PerBlock<T> {
        PerBlock(vec![value; self.nodes.0.len()])
    }

    /// Whether an edge from `source` to `target` closes a cycle.
    pub(crate) fn leads_back(&self, source: Block, target: Block) -> bool {
        self.node(target).rank <= self.node(source).rank
    }

    /// The predecessors of `block` that come before it, with repeats.
    pub(crate) fn earlier(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        let sources = self.node(block).predecessors.iter().map(|edge| edge.0);
        sources.filter(move |&source| !self.leads_back(source, block))
    }

    /// The predecessors of `block` that close a cycle, with repeats.
    pub(crate) fn latches(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        let sources = self.node(block).predecessors.iter().map(|edge| edge.0);
        sources.filter(move |&source| self.leads_back(source, block))
    }

    /// The steps of `block` and its exit, each with its place.
    pub(crate) fn steps(&self, block: Block) -> impl DoubleEndedIterator<Item = (Point, &Step)> {
        let steps = self.node(block).steps.iter().enumerate();
        steps.map(move |(index, step)| (Point { block, index: index as u32 }, step))
    }

    /// Solves a backward problem whose facts only grow, from the default fact.
    pub(crate) fn solve_backward<T: Clone + Default + PartialEq>(
        &self,
        mut transfer: impl FnMut(Block, &PerBlock<T>) -> T,
    ) -> PerBlock<T> {
        let mut facts = self.table(T::default());
        let mut pending: BTreeSet<u32> = (0..self.order.len() as u32).collect();
        let mut cursor = u32::MAX;
        // Whole sweeps, or a head with many latches would be solved again after each of them.
        while let Some(&rank) = pending.range(..cursor).next_back().or(pending.last()) {
            pending.remove(&rank);
            cursor = rank;
            let block = self.order[rank as usize];
            let fact = transfer(block, &facts);
            if fact != facts[block] {
                facts[block] = fact;
                pending.extend(
                    self.node(block).predecessors.iter().map(|edge| self.node(edge.0).rank),
                );
            }
        }
        facts
    }
}

impl Node {
    fn read(graph: &impl Graph, block: Block, classes: &[Class]) -> Node {
        let mut node = Node { params: graph.params(block).collect(), ..Node::default() };
        let reading = |uses| Step { uses, ..Step::default() };
        let exit = match graph.exit(block) {
            Exit::Jump { target, args } => {
                node.jumps = true;
                node.successors = smallvec![target];
                reading(args)
            }
            Exit::Branch { uses, targets } => {
                node.successors = targets;
                reading(uses)
            }
            Exit::Invoke { step, next, failure } => {
                node.handler = step.calls.then_some(failure);
                node.successors = smallvec![next, failure];
                step
            }
            Exit::Return(value) => {
                node.returns = true;
                reading(smallvec![value])
            }
            Exit::Leave(uses) => reading(uses),
        };
        node.steps = graph.steps(block).chain([exit]).collect();
        for step in &mut node.steps {
            step.uses.retain(|value| classes[value.0 as usize] != Class::Constant);
            node.calls |= step.calls;
        }
        node
    }

    /// Whether it is the unwinder that takes the edge to the n-th successor.
    pub(crate) fn unwinds(&self, edge: u32) -> bool {
        edge == 1 && self.handler.is_some()
    }
}

/// One `T` for each block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PerBlock<T>(Vec<T>);

impl<T> Index<Block> for PerBlock<T> {
    type Output = T;

    fn index(&self, block: Block) -> &T {
        &self.0[block.0 as usize]
    }
}

impl<T> IndexMut<Block> for PerBlock<T> {
    fn index_mut(&mut self, block: Block) -> &mut T {
        &mut self.0[block.0 as usize]
    }
}
