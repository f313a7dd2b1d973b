;; passes: reorder
;; Inside the try_table, the call would be caught.
(module
  (tag $e)
  (func $fail (throw $e))
  (func (export "escapes") (param $x i32) (result i32)
    (block $out
      (block $caught (try_table (catch_all $caught) (br_if $out (local.get $x))))
      (return (i32.const 1)))
    (call $fail)
    (unreachable))
)

;; becomes
(module
  (type (;0;) (func))
  (type (;1;) (func (param i32) (result i32)))
  (tag $e (type 0))
  (export "escapes" (func 1))
  (func $fail (type 0)
    throw $e
  )
  (func (;1;) (type 1) (param $x i32) (result i32)
    block ;; label = @1
      block ;; label = @2
        try_table (catch_all 0 (;@2;)) ;; label = @3
          local.get $x
          br_if 2 (;@1;)
        end
      end
      i32.const 1
      return
    end
    call $fail
    unreachable
  )
)
