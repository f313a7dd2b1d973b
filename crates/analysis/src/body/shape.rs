//! The control structure of a body: its scopes and arms, who branches where, and the height of the stack.

use ir::{Body, Label, Module, Op, Scope};

pub struct Shape {
    /// Before each op and at the end: how many values its arm has on the stack.
    pub heights: Vec<u32>,
    /// The markers, branches and terminators, in order.
    pub controls: Vec<Control>,
    pub arms: Vec<Arm>,
    /// Indexed by label.
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy)]
pub struct Control {
    pub at: usize,
    /// For an opener the arm around it, and for other markers the arm that they end.
    pub arm: usize,
}

/// The code between two markers of one scope. The function's own arm is the first, and is its own parent.
#[derive(Clone, Copy)]
pub struct Arm {
    pub label: Label,
    pub start: usize,
    pub end: usize,
    pub parent: usize,
    /// The innermost arm of a `try` around this one, or this one. Code that may throw must keep it.
    pub guard: usize,
    /// Whether control can reach its end.
    pub falls_through: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Span {
    pub open: usize,
    pub close: usize,
    pub first_arm: usize,
    pub last_arm: usize,
    /// How often the label is a target, and where first and last.
    pub uses: usize,
    pub first_use: usize,
    pub last_use: usize,
    /// Whether control can reach the code after it.
    pub is_left: bool,
    /// The outermost label to which a branch does the same as leaving this scope.
    pub exit: Option<Label>,
}

impl Shape {
    pub fn of(module: &Module, body: &Body) -> Shape {
        let code = &body.code[..];
        let root = Arm { label: Label::FUNCTION, start: 0, end: code.len(), parent: 0, guard: 0, falls_through: true };
        let mut shape = Shape {
            heights: Vec::with_capacity(code.len() + 1),
            controls: Vec::with_capacity(code.len() / 4),
            arms: Vec::with_capacity(body.scopes.len() * 5 / 4),
            spans: vec![Span { first_use: usize::MAX, ..Span::default() }; body.scopes.len()],
        };
        shape.arms.push(root);
        let (mut height, mut arm) = (0, 0);
        for (at, &op) in code.iter().enumerate() {
            shape.heights.push(height as u32);
            if !op.is_control() {
                let (pops, pushes) = module.arity(body, op);
                height = height - pops + pushes;
                continue;
            }
            shape.controls.push(Control { at, arm });
            match op {
                Op::Block(label) | Op::Loop(label) | Op::If(label) | Op::Try(label) | Op::TryTable(label, _) => {
                    let catches = matches!(op, Op::Try(_) | Op::TryTable(..));
                    if catches {
                        shape.count_uses(body, op, at);
                    }
                    arm = shape.begin_arm(label, at, arm, (!catches).then_some(shape.arms[arm].guard));
                    (shape.spans[label].open, shape.spans[label].first_arm) = (at, arm);
                    height = 0;
                }
                Op::Else(label) | Op::Catch(label, _) => {
                    let Arm { parent, guard, .. } = shape.end_arm(arm, at, code);
                    arm = shape.begin_arm(label, at, parent, matches!(op, Op::Else(_)).then_some(guard));
                    height = module.arity(body, op).1;
                }
                Op::End(label) | Op::Delegate(label, _) => {
                    if matches!(op, Op::Delegate(..)) {
                        shape.count_uses(body, op, at);
                    }
                    arm = shape.end_arm(arm, at, code).parent;
                    let (span, scope) = (&mut shape.spans[label], body.scopes[label]);
                    let is_if = matches!(code[span.open], Op::If(_));
                    span.close = at;
                    span.is_left |= (span.uses > 0 && !scope.is_loop) || (is_if && span.first_arm == span.last_arm);
                    height = shape.heights[span.open] as usize - usize::from(is_if) + usize::from(scope.results);
                }
                _ => {
                    shape.count_uses(body, op, at);
                    let (pops, pushes) = if let Op::BrIf(_) = op { (1, 0) } else { module.arity(body, op) };
                    height = height - pops + pushes;
                }
            }
        }
        shape.heights.push(height as u32);
        shape.end_arm(0, code.len(), code);
        shape.spans[Label::FUNCTION].close = code.len();
        shape.find_exits(body);
        shape
    }

    #[inline]
    fn count_uses(&mut self, body: &Body, op: Op, at: usize) {
        body.for_each_target(op, |target| {
            let span = &mut self.spans[target];
            (span.uses, span.first_use, span.last_use) = (span.uses + 1, span.first_use.min(at), at);
        });
    }

    fn begin_arm(&mut self, label: Label, marker: usize, parent: usize, guard: Option<usize>) -> usize {
        let arm = self.arms.len();
        let guard = guard.unwrap_or(arm);
        self.arms.push(Arm { label, start: marker + 1, end: 0, parent, guard, falls_through: true });
        self.spans[label].last_arm = arm;
        arm
    }

    fn end_arm(&mut self, arm: usize, end: usize, code: &[Op]) -> Arm {
        let stops = |&op: &Op| op.is_terminator() || op.closes().is_some_and(|inner| !self.spans[inner].is_left);
        let falls_through = !code[..end].last().is_some_and(stops);
        let arm = &mut self.arms[arm];
        (arm.end, arm.falls_through) = (end, falls_through);
        self.spans[arm.label].is_left |= falls_through;
        *arm
    }

    fn find_exits(&mut self, body: &Body) {
        self.spans[Label::FUNCTION].exit = Some(Label::FUNCTION);
        for index in (0..self.controls.len()).rev() {
            let at = self.controls[index].at;
            let Some(label) = body.code[at].closes() else { continue };
            let scope = body.scopes[label];
            let next = self.destination(body, at + 1).filter(|&next| carries_results_of(body.scopes[next], scope));
            self.spans[label].exit = next.or((!scope.is_loop).then_some(label));
        }
    }

    /// The label to which the op at `at` passes control, if it does nothing else.
    pub fn destination(&self, body: &Body, at: usize) -> Option<Label> {
        match body.code.get(at) {
            None | Some(Op::Return) => Some(Label::FUNCTION),
            Some(&Op::Br(target)) => Some(self.resolve(body, target)),
            Some(op) => self.spans[op.divides().or(op.closes())?].exit,
        }
    }

    /// The outermost label to which a branch does the same as one to `target`.
    pub fn resolve(&self, body: &Body, target: Label) -> Label {
        self.spans[target].exit.filter(|_| !body.scopes[target].is_loop).unwrap_or(target)
    }

    /// The marker at which a branch to `label` arrives.
    pub fn arrival(&self, body: &Body, label: Label) -> usize {
        let span = &self.spans[label];
        if body.scopes[label].is_loop { span.open } else { span.close }
    }

    /// The op that follows an `if` whose condition does not hold.
    pub fn other_arm(&self, label: Label) -> usize {
        self.arms[self.spans[label].first_arm].end + 1
    }

    /// The arm in which the scope stands.
    pub fn outer_arm(&self, label: Label) -> &Arm {
        &self.arms[self.arms[self.spans[label].first_arm].parent]
    }

    /// Where the `else` of an `if` is.
    pub fn else_of(&self, label: Label) -> Option<usize> {
        let span = &self.spans[label];
        (span.first_arm != span.last_arm).then(|| self.arms[span.first_arm].end)
    }
}

/// Whether a branch to `target` carries just what `scope` leaves.
fn carries_results_of(target: Scope, scope: Scope) -> bool {
    target.branch_arity() == usize::from(scope.results) && (scope.results == 0 || target.ty == scope.ty)
}
