;; passes: defaults
;; The default moves only if no other path can see it.
(module
  (import "env" "log" (func $log (param i32)))

  (func (export "moved") (param $c i32) (result i32) (local $x i32)
    (local.set $x (i32.const 9))
    (if (local.get $c) (then (call $log (local.get $c)) (local.set $x (i32.const 1))))
    (local.get $x))
  (func (export "seen_by_a_branch") (param $c i32) (result i32) (local $x i32)
    (block $out
      (local.set $x (i32.const 9))
      (if (local.get $c) (then (br_if $out (i32.eq (local.get $c) (i32.const 1))) (local.set $x (i32.const 1)))))
    (local.get $x))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (param i32) (result i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "moved" (func 1))
  (export "seen_by_a_branch" (func 2))
  (func (;1;) (type 1) (param $c i32) (result i32)
    (local i32)
    local.get $c
    if (result i32) ;; label = @1
      local.get $c
      call $log
      i32.const 1
    else
      i32.const 9
    end
    local.set 1
    local.get 1
  )
  (func (;2;) (type 1) (param $c i32) (result i32)
    (local $x i32)
    block ;; label = @1
      i32.const 9
      local.set $x
      local.get $c
      if ;; label = @2
        local.get $c
        i32.const 1
        i32.eq
        br_if 1 (;@1;)
        i32.const 1
        local.set $x
      end
    end
    local.get $x
  )
)
