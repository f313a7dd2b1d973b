;; passes: raw,ifs
;; Conditions join if they are truth values and the second cannot trap.
(module
  (import "env" "log" (func $log (param i32)))
  (func (export "joined") (param $a i32) (param $b i32)
    (if (i32.lt_u (local.get $a) (i32.const 5)) (then (if (i32.eqz (local.get $b)) (then (call $log (i32.const 1)))))))
  (func (export "guarded") (param $a i32)
    (if (i32.ne (local.get $a) (i32.const 0))
      (then (if (i32.eqz (i32.div_u (i32.const 1) (local.get $a))) (then (call $log (i32.const 2)))))))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (param i32 i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "joined" (func 1))
  (export "guarded" (func 2))
  (func (;1;) (type 1) (param $a i32) (param $b i32)
    local.get $a
    i32.const 5
    i32.lt_u
    local.get $b
    i32.eqz
    i32.and
    if ;; label = @1
      i32.const 1
      call $log
    end
  )
  (func (;2;) (type 0) (param $a i32)
    local.get $a
    i32.const 0
    i32.ne
    if ;; label = @1
      i32.const 1
      local.get $a
      i32.div_u
      i32.eqz
      if ;; label = @2
        i32.const 2
        call $log
      end
    end
  )
)
