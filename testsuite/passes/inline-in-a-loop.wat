;; passes: inline
;; The callee's locals start at zero in each turn.
(module
  (import "env" "log" (func $log (param i32)))

  (func $once (param $x i32) (result i32) (local $count i32)
    (local.set $count (i32.add (local.get $count) (local.get $x)))
    (if (local.get $count) (then (return (local.get $count))))
    (i32.const -1))
  (func (export "f") (local $i i32)
    (loop $again
      (call $log (call $once (local.get $i)))
      (br_if $again (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 4)))))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (param i32) (result i32)))
  (type (;2;) (func))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "f" (func 1))
  (func (;1;) (type 2)
    (local $i i32) (local i32) (local $count i32)
    loop ;; label = @1
      local.get $i
      local.set 1
      i32.const 0
      local.set $count
      block (result i32) ;; label = @2
        local.get $count
        local.get 1
        i32.add
        local.set $count
        local.get $count
        if ;; label = @3
          local.get $count
          br 1 (;@2;)
        end
        i32.const -1
      end
      call $log
      local.get $i
      i32.const 1
      i32.add
      local.tee $i
      i32.const 4
      i32.lt_u
      br_if 0 (;@1;)
    end
  )
)
