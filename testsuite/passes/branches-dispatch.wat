;; passes: branches
;; A jump forwards skips the dispatch. One backwards still needs it.
(module
  (import "env" "log" (func $log (param i32)))

  (func (export "machine") (param $state i32)
    (loop $dispatch
      (block $two
        (block $one
          (block $zero (br_table $zero $one $two (local.get $state)))
          (call $log (i32.const 0))
          (local.set $state (i32.const 2))
          (br $dispatch))
        (call $log (i32.const 1))
        (local.set $state (i32.const 0))
        (br $dispatch)))
    (call $log (local.get $state)))
  (func (export "at_the_end") (local $x i32)
    (block $b (local.set $x (i32.const 1)) (br $b)))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "machine" (func 1))
  (export "at_the_end" (func 2))
  (func (;1;) (type 0) (param $state i32)
    loop ;; label = @1
      block ;; label = @2
        block ;; label = @3
          block ;; label = @4
            local.get $state
            br_table 0 (;@4;) 1 (;@3;) 2 (;@2;)
          end
          i32.const 0
          call $log
          i32.const 2
          local.set $state
          br 1 (;@2;)
        end
        i32.const 1
        call $log
        i32.const 0
        local.set $state
        br 1 (;@1;)
      end
    end
    local.get $state
    call $log
  )
  (func (;2;) (type 1)
    (local $x i32)
    i32.const 1
    local.set $x
  )
)
