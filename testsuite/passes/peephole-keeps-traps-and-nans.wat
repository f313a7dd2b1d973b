;; passes: peephole
;; None of these may fold away its trap, or negate an ordered comparison.
(module
  (memory (export "memory") 1)

  (func (export "load") (param $x i32) (result i32) (i32.and (i32.load (local.get $x)) (i32.const 0)))
  (func (export "divide") (param $x i32) (drop (i32.div_s (local.get $x) (i32.const -1))))
  (func (export "overflow") (result i32) (i32.div_s (i32.const 0x80000000) (i32.const -1)))
  (func (export "truncate") (result i32) (i32.trunc_f32_u (f32.const -1)))
  (func (export "unordered") (param $x f32) (result i32) (i32.eqz (f32.lt (local.get $x) (f32.const nan))))
  (func (export "wide") (result i32) (i32.wrap_i64 (i64.load (i32.const 65532))))
)

;; becomes
(module
  (type (;0;) (func (param i32) (result i32)))
  (type (;1;) (func (param i32)))
  (type (;2;) (func (result i32)))
  (type (;3;) (func (param f32) (result i32)))
  (memory (;0;) 1)
  (export "memory" (memory 0))
  (export "load" (func 0))
  (export "divide" (func 1))
  (export "overflow" (func 2))
  (export "truncate" (func 3))
  (export "unordered" (func 4))
  (export "wide" (func 5))
  (func (;0;) (type 0) (param $x i32) (result i32)
    local.get $x
    i32.load
    drop
    i32.const 0
  )
  (func (;1;) (type 1) (param $x i32)
    local.get $x
    i32.const -1
    i32.div_s
    drop
  )
  (func (;2;) (type 2) (result i32)
    i32.const -2147483648
    i32.const -1
    i32.div_s
  )
  (func (;3;) (type 2) (result i32)
    f32.const -0x1p+0 (;=-1;)
    i32.trunc_f32_u
  )
  (func (;4;) (type 3) (param $x f32) (result i32)
    local.get $x
    f32.const nan (;=NaN;)
    f32.lt
    i32.eqz
  )
  (func (;5;) (type 2) (result i32)
    i32.const 65532
    i64.load
    i32.wrap_i64
  )
)
