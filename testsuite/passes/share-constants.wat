;; passes: raw,share-constants
;; The loop keeps a constant that the engine can see.
(module
  (func (export "f") (param $x f64) (result f64)
    (f64.add (f64.mul (local.get $x) (f64.const 0.1)) (f64.div (f64.const 0.1) (f64.sub (f64.const 0.3) (f64.const 0.1)))))
  (func (export "g") (param $x f64) (result f64)
    (loop (result f64) (f64.mul (local.get $x) (f64.const 0.1))))
)

;; becomes
(module
  (type (;0;) (func (param f64) (result f64)))
  (global (;0;) f64 f64.const 0x1.999999999999ap-4 (;=0.1;))
  (export "f" (func 0))
  (export "g" (func 1))
  (func (;0;) (type 0) (param $x f64) (result f64)
    local.get $x
    global.get 0
    f64.mul
    global.get 0
    f64.const 0x1.3333333333333p-2 (;=0.3;)
    global.get 0
    f64.sub
    f64.div
    f64.add
  )
  (func (;1;) (type 0) (param $x f64) (result f64)
    loop (result f64) ;; label = @1
      local.get $x
      f64.const 0x1.999999999999ap-4 (;=0.1;)
      f64.mul
    end
  )
)
