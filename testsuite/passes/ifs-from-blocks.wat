;; passes: ifs,peephole,ifs
;; The blocks that compilers emit become ifs.
(module
  (import "env" "log" (func $log (param i32)))

  (func (export "diamond") (param $x i32)
    (block $end
      (block $else (br_if $else (i32.eqz (local.get $x))) (call $log (i32.const 1)) (br $end))
      (call $log (i32.const 2)))
    (call $log (i32.const 3)))
  (func (export "while") (param $x i32)
    (block $done
      (loop $again
        (br_if $done (i32.ge_u (local.get $x) (i32.const 3)))
        (call $log (local.tee $x (i32.add (local.get $x) (i32.const 1))))
        (br $again))))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "diamond" (func 1))
  (export "while" (func 2))
  (func (;1;) (type 0) (param $x i32)
    local.get $x
    if ;; label = @1
      i32.const 1
      call $log
    else
      i32.const 2
      call $log
    end
    i32.const 3
    call $log
  )
  (func (;2;) (type 0) (param $x i32)
    loop ;; label = @1
      local.get $x
      i32.const 3
      i32.lt_u
      if ;; label = @2
        local.get $x
        i32.const 1
        i32.add
        local.tee $x
        call $log
        br 1 (;@1;)
      end
    end
  )
)
