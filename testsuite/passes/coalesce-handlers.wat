;; passes: coalesce
;; The first write is live only through the exception.
(module
  (tag $e)
  (func $fail (param i32) (if (local.get 0) (then (throw $e))))
  (func (export "seen_by_a_handler") (param $c i32) (result i32) (local $x i32) (local $y i32)
    (block $caught
      (try_table (catch_all $caught)
        (local.set $x (i32.const 1))
        (local.set $y (i32.const 5))
        (call $fail (i32.and (local.get $c) (local.get $y)))
        (local.set $x (i32.const 2))))
    (local.get $x))
)

;; becomes
(module
  (type (;0;) (func))
  (type (;1;) (func (param i32)))
  (type (;2;) (func (param i32) (result i32)))
  (tag $e (type 0))
  (export "seen_by_a_handler" (func 1))
  (func $fail (type 1) (param i32)
    local.get 0
    if ;; label = @1
      throw $e
    end
  )
  (func (;1;) (type 2) (param $c i32) (result i32)
    (local $x i32) (local $y i32)
    block ;; label = @1
      try_table (catch_all 0 (;@1;)) ;; label = @2
        i32.const 1
        local.set $x
        i32.const 5
        local.set $y
        local.get $c
        local.get $y
        i32.and
        call $fail
        i32.const 2
        local.set $x
      end
    end
    local.get $x
  )
)
