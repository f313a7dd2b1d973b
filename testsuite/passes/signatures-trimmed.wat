;; passes: signatures,peephole
;; An unused argument keeps its effects.
(module
  (import "env" "log" (func $log (param i32)))

  (func $noisy (result i32) (call $log (i32.const 1)) (i32.const 2))
  (func $callee (param $unused i32) (param $fixed i32) (param $x i32) (result i32)
    (call $log (i32.add (local.get $fixed) (local.get $x)))
    (local.get $x))
  (func (export "f") (param $x i32)
    (drop (call $callee (call $noisy) (i32.const 7) (local.get $x)))
    (drop (call $callee (local.get $x) (i32.const 7) (i32.const 3))))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (result i32)))
  (type (;2;) (func (param i32 i32 i32) (result i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "f" (func 3))
  (func $noisy (type 1) (result i32)
    i32.const 1
    call $log
    i32.const 2
  )
  (func $callee (type 0) (param $x i32)
    (local i32 i32)
    i32.const 7
    local.tee 2
    local.get $x
    i32.add
    call $log
  )
  (func (;3;) (type 0) (param $x i32)
    call $noisy
    drop
    local.get $x
    call $callee
    i32.const 3
    call $callee
  )
)
