;; Marks white old targets. It copies nothing. `trace.wat` has its contract.
(func $mark (param $ctx i32) (param $base i32) (param $bits i32) (param $budget i32) (result i32 i32 i32)
  (local $top i32) (local $value i32) (local $header i32) (local $mode i32)
  (local $word i32) (local $whites i32) (local $bit i32)
  (local $scanHeader i32) (local $scanBits i32) (local $firstSeen v128)
  (local.set $mode (i32.load offset={CTX_MODE} (local.get $ctx)))
  (local.set $firstSeen (i32x4.splat (global.get $nurseryStart)))
  (local.set $top (i32.load offset={CTX_GRAY_TOP} (local.get $ctx)))
  (local.set $scanHeader (i32.const -1))

  (block $stop (loop $nextSlot
    (if (i32.eqz (local.get $bits))
      (then
        (br_if $stop (i32.le_s (local.get $budget) (i32.const 0)))
        (br_if $stop (i32.eq (local.get $top) (i32.load offset={CTX_GRAY_BASE} (local.get $ctx))))
        (local.set $base (i32.load (i32.sub (local.get $top) (i32.const 4))))
        (br_if $stop (i32.and (local.get $base) (i32.const {GRAY_SLICE})))
        (local.set $header (i32.load (i32.sub (local.get $base) (i32.const {HEADER_SIZE}))))
        (if (i32.ne (local.get $header) (local.get $scanHeader))
          (then (br_if $stop (i32.eqz (local.tee $scanBits (i32.load offset={VT_PLAIN_SLOTS}
            (i32.and (local.tee $scanHeader (local.get $header)) (i32.const {VTABLE_MASK}))))))))
        (local.set $top (i32.sub (local.get $top) (i32.const 4)))
        (local.set $budget (i32.sub (local.get $budget) (i32.const 1)))
        ;; Nulls among the first four slots are sifted out at once.
        (br_if $nextSlot (i32.eqz (local.tee $bits (i32.and (local.get $scanBits) (i32.or (i32.const -16)
          (i32x4.bitmask (i32x4.ge_u (v128.load (local.get $base)) (local.get $firstSeen))))))))))

    (block $done
      (local.set $value (i32.load (i32.add (local.get $base) (i32.shl (i32.ctz (local.get $bits)) (i32.const 2)))))
      (br_if $done (i32.and (local.get $value) (i32.const {IMMEDIATE_BITS})))
      (if (i32.lt_u (local.get $value) (global.get $nurseryEnd))
        (then
          (br_if $done (i32.lt_u (local.get $value) (global.get $nurseryStart)))
          (br $stop)))
      (if (i32.and (local.get $mode) (i32.const {MODE_MOVING}))
        (then (br_if $stop (i32.load8_u
          (i32.add (global.get $blockMoves) (i32.shr_u (local.get $value) (i32.const {BLOCK_SHIFT})))))))
      (local.set $word (i32.add (global.get $whiteBits)
        (i32.shl (i32.shr_u (local.get $value) (i32.const {CARD_SHIFT})) (i32.const 2))))
      (local.set $bit (i32.shl (i32.const 1) (i32.shr_u (local.get $value) (i32.const {GRANULE_SHIFT}))))
      (br_if $done (i32.eqz (i32.and (local.tee $whites (i32.load (local.get $word))) (local.get $bit))))
      (br_if $stop (i32.eq (local.get $top) (i32.load offset={CTX_GRAY_LIMIT} (local.get $ctx))))
      (if (i32.and (local.get $mode) (i32.const {MODE_ATOMIC}))
        (then (br_if $done (i32.eqz (i32.and (local.get $bit)
          (i32.atomic.rmw.and (local.get $word) (i32.xor (local.get $bit) (i32.const -1)))))))
        (else (i32.store (local.get $word) (i32.xor (local.get $whites) (local.get $bit)))))
      (br_if $done (i32.and (i32.const {LEAF_KIND}) (i32.load8_u
        (i32.add (global.get $blockKinds) (i32.shr_u (local.get $value) (i32.const {BLOCK_SHIFT}))))))
      (i32.store (local.get $top) (local.get $value))
      (local.set $top (i32.add (local.get $top) (i32.const 4))))
    (local.set $bits (i32.and (local.get $bits) (i32.sub (local.get $bits) (i32.const 1))))
    (br $nextSlot)))

  (i32.store offset={CTX_GRAY_TOP} (local.get $ctx) (local.get $top))
  (local.get $base) (local.get $bits) (local.get $budget))
