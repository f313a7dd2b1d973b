;; passes: minify
(module
  (func (export "f") (param $n i32) (result i32)
    (i32.add (i32.const 1) (i32.const 2))
    (local.get $n)
    (if (param i32) (result i32) (then (i32.mul (i32.const 5))))
    (loop $again (param i32) (result i32)
      (local.tee $n (i32.sub (i32.const 1)))
      (br_if $again (local.get $n))))
)

;; becomes
(module
  (type (;0;) (func (param i32) (result i32)))
  (export "f" (func 0))
  (func (;0;) (type 0) (param $n i32) (result i32)
    i32.const 15
    i32.const 3
    local.get $n
    select
    local.set $n
    loop (result i32) ;; label = @1
      block (result i32) ;; label = @2
        local.get $n
        i32.const 1
        i32.sub
        local.tee $n
        local.get $n
        br_if 0 (;@2;)
        return
      end
      local.set $n
      br 0 (;@1;)
    end
  )
)
