;; passes: peephole
;; Constants move right and join, wraps move inwards, and negations go into comparisons.
(module
  (func (export "constants") (param $x i32) (result i32)
    (i32.mul (i32.sub (i32.add (i32.const 3) (local.get $x)) (i32.const 10)) (i32.shl (i32.const 1) (i32.const 3))))
  (func (export "narrowed") (param $x i32) (result i32)
    (i32.wrap_i64 (i64.add (i64.extend_i32_u (local.get $x)) (i64.const 0x100000008))))
  (func (export "negated") (param $x i32) (param $y i32) (result i32)
    (i32.eqz (i32.or (i32.lt_u (local.get $x) (i32.const 4)) (i32.gt_s (local.get $y) (i32.const 9)))))
)

;; becomes
(module
  (type (;0;) (func (param i32) (result i32)))
  (type (;1;) (func (param i32 i32) (result i32)))
  (export "constants" (func 0))
  (export "narrowed" (func 1))
  (export "negated" (func 2))
  (func (;0;) (type 0) (param $x i32) (result i32)
    local.get $x
    i32.const -7
    i32.add
    i32.const 3
    i32.shl
  )
  (func (;1;) (type 0) (param $x i32) (result i32)
    local.get $x
    i32.const 8
    i32.add
  )
  (func (;2;) (type 1) (param $x i32) (param $y i32) (result i32)
    local.get $x
    i32.const 4
    i32.ge_u
    local.get $y
    i32.const 9
    i32.le_s
    i32.and
  )
)
