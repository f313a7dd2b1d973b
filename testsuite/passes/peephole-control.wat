;; passes: raw,peephole
;; Small ifs become selects and branches.
(module
  (import "env" "log" (func $log (param i32)))

  (func (export "select") (param $c i32) (result i32)
    (if (result i32) (i32.eqz (local.get $c)) (then (i32.const 5)) (else (local.get $c))))
  (func (export "joined") (param $a i32) (param $b i32)
    (block $out (br_if $out (local.get $a)) (br_if $out (local.get $b)) (call $log (i32.const 1))))
  (func (export "early") (param $a i32) (result i32)
    (if (local.get $a) (then (return (i32.const 7))))
    (call $log (i32.const 1))
    (i32.const 8))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (param i32) (result i32)))
  (type (;2;) (func (param i32 i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "select" (func 1))
  (export "joined" (func 2))
  (export "early" (func 3))
  (func (;1;) (type 1) (param $c i32) (result i32)
    local.get $c
    i32.const 5
    local.get $c
    select
  )
  (func (;2;) (type 2) (param $a i32) (param $b i32)
    block ;; label = @1
      local.get $a
      local.get $b
      i32.or
      br_if 0 (;@1;)
      i32.const 1
      call $log
    end
  )
  (func (;3;) (type 1) (param $a i32) (result i32)
    i32.const 7
    local.get $a
    br_if 0
    drop
    i32.const 1
    call $log
    i32.const 8
  )
)
