;; passes: raw,tails
;; A common tail follows the if, or gets a block of its own.
(module
  (import "env" "log" (func $log (param i32)))

  (func (export "arms") (param $x i32)
    (if (local.get $x)
      (then (call $log (i32.mul (i32.const 1) (i32.const 1000))))
      (else (call $log (i32.mul (local.get $x) (i32.const 1000))))))
  (func (export "exits") (param $x i32) (result i32)
    (if (i32.eq (local.get $x) (i32.const 1))
      (then (call $log (i32.const 100000)) (return (i32.const -1))))
    (call $log (local.get $x))
    (if (i32.eq (local.get $x) (i32.const 2))
      (then (call $log (i32.const 100000)) (return (i32.const -1))))
    (i32.const 0))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (param i32) (result i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "arms" (func 1))
  (export "exits" (func 2))
  (func (;1;) (type 0) (param $x i32)
    local.get $x
    if (result i32) ;; label = @1
      i32.const 1
    else
      local.get $x
    end
    i32.const 1000
    i32.mul
    call $log
  )
  (func (;2;) (type 1) (param $x i32) (result i32)
    block ;; label = @1
      local.get $x
      i32.const 1
      i32.eq
      if ;; label = @2
        br 1 (;@1;)
      end
      local.get $x
      call $log
      local.get $x
      i32.const 2
      i32.eq
      if ;; label = @2
        br 1 (;@1;)
      end
      i32.const 0
      return
    end
    i32.const 100000
    call $log
    i32.const -1
    return
  )
)
