;; passes: raw,tails
;; The block gains a result, which the validator also asks of the end that nothing reaches.
(module
  (import "env" "log" (func $log (param i32)))

  (func (export "f") (param $x i32)
    (block $out
      (if (i32.eq (local.get $x) (i32.const 1)) (then (call $log (i32.const 5)) (br $out)))
      (if (i32.eq (local.get $x) (i32.const 2)) (then (call $log (local.get $x)) (br $out)))
      (if (local.get $x) (then (unreachable)) (else (return))))
    (call $log (i32.const 0)))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "f" (func 1))
  (func (;1;) (type 0) (param $x i32)
    block (result i32) ;; label = @1
      local.get $x
      i32.const 1
      i32.eq
      if ;; label = @2
        i32.const 5
        br 1 (;@1;)
      end
      local.get $x
      i32.const 2
      i32.eq
      if ;; label = @2
        local.get $x
        br 1 (;@1;)
      end
      local.get $x
      if ;; label = @2
        unreachable
      else
        return
      end
      unreachable
    end
    call $log
    i32.const 0
    call $log
  )
)
