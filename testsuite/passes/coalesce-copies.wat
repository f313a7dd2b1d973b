;; passes: coalesce,peephole
;; Copies, dead writes and the first zero go.
(module
  (import "env" "log" (func $log (param i32)))

  (func (export "copies") (param $n i32) (result i32) (local $a i32) (local $b i32) (local $dead i32) (local $sum i32)
    (local.set $sum (i32.const 0))
    (local.set $a (i32.and (local.get $n) (i32.const 3)))
    (loop $again
      (local.set $dead (local.get $sum))
      (local.set $sum (i32.add (local.get $sum) (local.get $a)))
      (local.set $b (i32.sub (local.get $a) (i32.const 1)))
      (local.set $a (local.get $b))
      (br_if $again (i32.gt_s (local.get $a) (i32.const 0))))
    (local.get $sum))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (param i32) (result i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "copies" (func 1))
  (func (;1;) (type 1) (param $n/a i32) (result i32)
    (local $sum i32)
    local.get $n/a
    i32.const 3
    i32.and
    local.set $n/a
    loop ;; label = @1
      local.get $sum
      local.get $n/a
      i32.add
      local.set $sum
      local.get $n/a
      i32.const -1
      i32.add
      local.tee $n/a
      i32.const 0
      i32.gt_s
      br_if 0 (;@1;)
    end
    local.get $sum
  )
)
