;; passes: raw,summarize,polish
;; Shorter constants, addresses and declarations, and no unreachable after a call that never returns.
(module
  (import "env" "log" (func $log (param i32)))
  (memory (export "memory") 17)

  (func $abort (call $log (i32.const 0)) (unreachable))
  (func (export "f") (param $x i32) (result f64) (local $a f64) (local $unused i32) (local $b i32) (local $c f64)
    (if (local.get $x) (then (call $abort) (unreachable)))
    (local.set $b (i32.add (i32.load (i32.const 1048576)) (i32.const 64)))
    (local.set $a (f64.const 2))
    (local.set $c (f64.const 0.5))
    (f64.add (f64.const -0) (f64.const 0.1)))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func))
  (type (;2;) (func (param i32) (result f64)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (memory (;0;) 17)
  (export "memory" (memory 0))
  (export "f" (func 2))
  (func $abort (type 1)
    i32.const 0
    call $log
    unreachable
  )
  (func (;2;) (type 2) (param $x i32) (result f64)
    (local $b i32) (local $a f64) (local $c f64)
    local.get $x
    if ;; label = @1
      call $abort
    end
    i32.const 0
    i32.load offset=1048576
    i32.const -64
    i32.sub
    local.set $b
    i32.const 2
    f64.convert_i32_s
    local.set $a
    f32.const 0x1p-1 (;=0.5;)
    f64.promote_f32
    local.set $c
    f32.const -0x0p+0 (;=-0;)
    f64.promote_f32
    f64.const 0x1.999999999999ap-4 (;=0.1;)
    f64.add
  )
)
