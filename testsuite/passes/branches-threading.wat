;; passes: branches
;; Branches go straight to their destination, and a table loses the cases that its default covers.
(module
  (import "env" "log" (func $log (param i32)))

  (func (export "chain") (param $x i32)
    (block $outer
      (block $inner (br_if $inner (local.get $x)) (call $log (i32.const 1)) (br $outer)))
    (if (i32.const 0) (then (call $log (i32.const 2))) (else (call $log (i32.const 3)))))
  (func (export "table") (param $x i32)
    (block $rest
      (block $a
        (block $b (br_table $rest $rest $rest $rest $rest $a $b $a $rest $rest (local.get $x)))
        (call $log (i32.const 1)))
      (call $log (i32.const 2))))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "chain" (func 1))
  (export "table" (func 2))
  (func (;1;) (type 0) (param $x i32)
    block ;; label = @1
      local.get $x
      br_if 0 (;@1;)
      i32.const 1
      call $log
    end
    i32.const 3
    call $log
  )
  (func (;2;) (type 0) (param $x i32)
    block ;; label = @1
      block ;; label = @2
        local.get $x
        i32.const 5
        i32.sub
        br_table 1 (;@1;) 0 (;@2;) 1 (;@1;) 2
      end
      i32.const 1
      call $log
    end
    i32.const 2
    call $log
  )
)
