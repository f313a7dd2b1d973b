;; passes: raw,dce,outline
;; Locals become parameters and a result. The loop keeps its copy.
(module
  (memory (export "memory") 1)

  (func $makes_room)
  (func (export "f") (param $a i32) (param $b i32) (result i32) (local $t i32)
    (i64.store offset=800 (local.tee $t (i32.add (local.get $a) (i32.const 3000))) (i64.load offset=200 (i32.and (local.get $b) (local.get $t))))
    (i64.store offset=800 (local.tee $a (i32.add (local.get $b) (i32.const 3000))) (i64.load offset=200 (i32.and (local.get $t) (local.get $a))))
    (i64.store offset=800 (local.tee $b (i32.add (local.get $t) (i32.const 3000))) (i64.load offset=200 (i32.and (local.get $a) (local.get $b))))
    (local.get $b))
  (func (export "g") (param $a i32) (param $b i32) (local $t i32)
    (i64.store offset=800 (local.tee $t (i32.add (local.get $b) (i32.const 3000))) (i64.load offset=200 (i32.and (local.get $a) (local.get $t))))
    (loop $hot
      (i64.store offset=800 (local.tee $t (i32.add (local.get $a) (i32.const 3000))) (i64.load offset=200 (i32.and (local.get $b) (local.get $t))))))
)

;; becomes
(module
  (type (;0;) (func (param i32 i32) (result i32)))
  (type (;1;) (func (param i32 i32)))
  (memory (;0;) 1)
  (export "memory" (memory 0))
  (export "f" (func 0))
  (export "g" (func 1))
  (func (;0;) (type 0) (param i32 i32) (result i32)
    (local i32)
    local.get 0
    local.get 1
    call $outlined.3
    local.set 2
    local.get 1
    local.get 2
    call $outlined.3
    local.set 0
    local.get 2
    local.get 0
    call $outlined.3
    local.set 1
    local.get 1
  )
  (func (;1;) (type 1) (param i32 i32)
    (local $t i32)
    local.get 1
    local.get 0
    call $outlined.3
    local.set $t
    loop ;; label = @1
      local.get 0
      i32.const 3000
      i32.add
      local.tee $t
      local.get 1
      local.get $t
      i32.and
      i64.load offset=200
      i64.store offset=800
    end
  )
  (func $outlined.3 (type 0) (param $a i32) (param $b i32) (result i32)
    (local $t i32)
    local.get $a
    i32.const 3000
    i32.add
    local.tee $t
    local.get $b
    local.get $t
    i32.and
    i64.load offset=200
    i64.store offset=800
    local.get $t
  )
)
