;; passes: propagate,peephole,branches
;; Constants, conditions and widths. A load whose result is not needed still runs, since it may trap.
(module
  (import "env" "log" (func $log (param i32)))
  (memory (export "memory") 1)

  (func (export "constant") (param $c i32) (result i32) (local $x i32) (local $y i32)
    (local.set $x (i32.const 3))
    (if (local.get $c) (then (local.set $y (i32.const 4)) (if (local.get $c) (then (call $log (local.get $y))))))
    (i32.add (i32.mul (local.get $x) (local.get $x)) (local.get $y)))
  (func (export "width") (param $p i32) (result i32) (local $byte i32)
    (local.set $byte (i32.load8_u (local.get $p)))
    (i32.add (i32.and (local.get $byte) (i32.const 255)) (i32.gt_u (i32.load8_u offset=1 (local.get $p)) (i32.const 256))))
  (func (export "loop") (result i32) (local $i i32)
    (loop $again (br_if $again (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 5))))
    (local.get $i))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (param i32) (result i32)))
  (type (;2;) (func (result i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (memory (;0;) 1)
  (export "memory" (memory 0))
  (export "constant" (func 1))
  (export "width" (func 2))
  (export "loop" (func 3))
  (func (;1;) (type 1) (param $c i32) (result i32)
    (local $x i32) (local $y i32)
    i32.const 3
    local.set $x
    local.get $c
    if ;; label = @1
      i32.const 4
      local.set $y
      i32.const 4
      call $log
    end
    local.get $y
    i32.const 9
    i32.add
  )
  (func (;2;) (type 1) (param $p i32) (result i32)
    (local $byte i32)
    local.get $p
    i32.load8_u
    local.tee $byte
    local.get $p
    i32.load8_u offset=1
    drop
  )
  (func (;3;) (type 2) (result i32)
    (local $i i32)
    loop ;; label = @1
      local.get $i
      i32.const 1
      i32.add
      local.tee $i
      i32.const 5
      i32.lt_u
      br_if 0 (;@1;)
    end
    local.get $i
  )
)
