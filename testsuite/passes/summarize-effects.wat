;; passes: summarize,peephole
;; A pure call goes with its result, but one that may never end stays. Nothing follows a call that cannot return.
(module
  (import "env" "log" (func $log (param i32)))

  (func $pure (param i32) (result i32) (i32.mul (local.get 0) (local.get 0)))
  (func $recursive (param i32) (result i32) (call $recursive (local.get 0)))
  (func $abort (unreachable))
  (func $also_aborts (call $abort) (call $log (i32.const 1)))
  (func (export "f") (param $x i32)
    (drop (call $pure (local.get $x)))
    (if (local.get $x) (then (call $also_aborts) (call $log (i32.const 2)))))
  (func (export "g") (drop (call $recursive (i32.const 1))))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (param i32) (result i32)))
  (type (;2;) (func))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "f" (func 5))
  (export "g" (func 6))
  (func $pure (type 1) (param i32) (result i32)
    local.get 0
    local.get 0
    i32.mul
  )
  (func $recursive (type 1) (param i32) (result i32)
    local.get 0
    call $recursive
  )
  (func $abort (type 2)
    unreachable
  )
  (func $also_aborts (type 2)
    call $abort
    unreachable
  )
  (func (;5;) (type 0) (param $x i32)
    local.get $x
    if ;; label = @1
      call $also_aborts
      unreachable
    end
  )
  (func (;6;) (type 2)
    i32.const 1
    call $recursive
    drop
  )
)
