;; Copies young targets to the major heap. It marks nothing. `trace.wat` has its contract.
(func $promote (param $ctx i32) (param $base i32) (param $bits i32) (param $budget i32) (result i32 i32 i32)
  (local $top i32) (local $slot i32) (local $value i32) (local $header i32) (local $vtable i32)
  (local $copy i32) (local $word i32) (local $bit i32) (local $i i32) (local $mode i32)
  ;; The last fixed-size types scanned and copied. A branch that predicts a repeat beats the chain of loads.
  (local $scanHeader i32) (local $scanBits i32)
  (local $copyHeader i32) (local $size i32) (local $headSlots i32) (local $cells i32)
  ;; CTX_PROMOTED_BYTES and CTX_CELL_BYTES as one number, and what a copy adds to it.
  (local $totals i64) (local $share i64)
  (local $head v128) (local $firstSeen v128) (local $spanSeen v128)
  (local.set $mode (i32.load offset={CTX_MODE} (local.get $ctx)))
  (local.set $firstSeen (i32x4.splat (global.get $nurseryStart)))
  (local.set $spanSeen (v128.load32_splat offset={CTX_SPAN_SEEN} (local.get $ctx)))
  (local.set $top (i32.load offset={CTX_GRAY_TOP} (local.get $ctx)))
  (local.set $scanHeader (local.tee $copyHeader (i32.const -1)))

  (block $stop (loop $nextSlot
    (if (i32.eqz (local.get $bits))
      (then
        (br_if $stop (i32.le_s (local.get $budget) (i32.const 0)))
        (br_if $stop (i32.eq (local.get $top) (i32.load offset={CTX_GRAY_BASE} (local.get $ctx))))
        (local.set $base (i32.load (i32.sub (local.get $top) (i32.const 4))))
        (br_if $stop (i32.and (local.get $base) (i32.const {GRAY_SLICE})))
        (local.set $header (i32.load (i32.sub (local.get $base) (i32.const {HEADER_SIZE}))))
        (if (i32.ne (local.get $header) (local.get $scanHeader))
          (then
            (local.set $vtable (i32.and (local.tee $scanHeader (local.get $header)) (i32.const {VTABLE_MASK})))
            (br_if $stop (i32.eqz (local.tee $scanBits (i32.load offset={VT_PLAIN_SLOTS} (local.get $vtable)))))))
        (local.set $top (i32.sub (local.get $top) (i32.const 4)))
        (local.set $budget (i32.sub (local.get $budget) (i32.const 1)))
        (local.set $bits (local.get $scanBits))))

    (block $done
      (local.set $slot (i32.add (local.get $base) (i32.shl (i32.ctz (local.get $bits)) (i32.const 2))))
      (local.set $value (i32.load (local.get $slot)))
      (br_if $done (i32.lt_u (local.get $value) (global.get $nurseryStart)))
      (br_if $done (i32.and (local.get $value) (i32.const {IMMEDIATE_BITS})))

      (if (i32.ge_u (local.get $value) (global.get $nurseryEnd))
        (then
          ;; An old target. If it is white, the concurrent marker has to know.
          (br_if $done (i32.eqz (i32.and (local.get $mode) (i32.const {MODE_SEE_OLD}))))
          (if (i32.and (local.get $mode) (i32.const {MODE_MOVING}))
            (then (br_if $stop (i32.load8_u
              (i32.add (global.get $blockMoves) (i32.shr_u (local.get $value) (i32.const {BLOCK_SHIFT})))))))
          (br_if $done (i32.eqz (i32.and (i32.const 1) (i32.shr_u
            (i32.load (i32.add (global.get $whiteBits)
              (i32.shl (i32.shr_u (local.get $value) (i32.const {CARD_SHIFT})) (i32.const 2))))
            (i32.shr_u (local.get $value) (i32.const {GRANULE_SHIFT}))))))
          (br_if $stop (i32.eqz (i32.and (local.get $mode) (i32.const {MODE_FEED_MARKER}))))
          (i32.store8
            (i32.add (global.get $modUnionCards) (i32.shr_u (local.get $slot) (i32.const {CARD_SHIFT})))
            (i32.const 1))
          (i32.store8
            (i32.add (global.get $modUnionSummary) (i32.shr_u (local.get $slot) (i32.const {SUMMARY_SHIFT})))
            (i32.const 1))
          (br $done)))

      (local.set $value (i32.sub (local.get $value) (i32.const {HEADER_SIZE})))

      ;; A chunk with a second survivor probably has more. Reading it all now overlaps the cache misses.
      (local.set $word (i32.add (global.get $chunkVisits) (i32.shr_u (local.get $value) (i32.const {CHUNK_SHIFT}))))
      (if (i32.lt_u (local.tee $i (i32.load8_u (local.get $word))) (i32.const {VISITS_TO_FETCH}))
        (then
          (i32.store8 (local.get $word) (local.tee $i (i32.add (local.get $i) (i32.const 1))))
          (if (i32.eq (local.get $i) (i32.const {VISITS_TO_FETCH}))
            (then
              (local.set $word (i32.and (local.get $value) (i32.const -{CHUNK_SIZE})))
              (loop $nextLines
                (local.set $i (i32.or (local.get $i) (i32.or
                  (i32.or (i32.load (local.get $word)) (i32.load offset=64 (local.get $word)))
                  (i32.or (i32.load offset=128 (local.get $word)) (i32.load offset=192 (local.get $word))))))
                (br_if $nextLines (i32.and (i32.sub (i32.const {CHUNK_SIZE}) (i32.const 1))
                  (local.tee $word (i32.add (local.get $word) (i32.const 256))))))
              (i32.store offset={CTX_FETCHED} (local.get $ctx) (local.get $i))))))

      (local.set $header (i32.load (local.get $value)))
      (if (i32.ne (local.get $header) (local.get $copyHeader))
        (then
          (br_if $stop (i32.eqz (i32.and (local.get $mode) (i32.const {MODE_PROMOTE}))))
          (if (i32.and (local.get $header) (i32.const {FORWARDED}))
            (then
              (i32.store (local.get $slot) (i32.sub (local.get $header) (i32.const {FORWARDED})))
              (br $done)))
          (br_if $stop (i32.and (local.get $header) (i32.const {STAYS})))
          (local.set $vtable (i32.and (local.get $header) (i32.const {VTABLE_MASK})))
          (br_if $stop (i32.and (i32.load offset={VT_FLAGS} (local.get $vtable)) (i32.const {SLOW_COPY})))
          (local.set $headSlots (i32.load offset={VT_HEAD_SLOTS} (local.get $vtable)))
          (local.set $size (i32.load offset={VT_BASE_SIZE} (local.get $vtable)))
          (local.set $copyHeader (local.get $header))
          (if (local.tee $i (i32.load offset={VT_ELEMENT_SIZE} (local.get $vtable)))
            (then
              (local.set $copyHeader (i32.const -1))
              (local.set $size (i32.and (i32.const -8) (i32.add
                (i32.add (local.get $size) (i32.const 7))
                (i32.mul (local.get $i) (i32.load offset=4 (local.get $value))))))))
          (local.set $cells (i32.add (i32.load offset={CTX_ALLOCATOR} (local.get $ctx)) (i32.shl
            (i32.add
              (i32.load8_u (i32.add (global.get $sizeClasses) (i32.shr_u (local.get $size) (i32.const 3))))
              (select (i32.const 0) (i32.const {LEAF_KIND}) (local.get $headSlots)))
            (i32.const {RUN_SHIFT}))))
          (local.set $share (i64.or (i64.extend_i32_u (local.get $size))
            (i64.shl (i64.load32_u offset={RUN_CELL_SIZE} (local.get $cells)) (i64.const 32))))))
      (br_if $stop (i32.eq (local.get $top) (i32.load offset={CTX_GRAY_LIMIT} (local.get $ctx))))

      ;; Find a free cell in the block that this size is being allocated from.
      (local.set $copy (i32.load offset={RUN_CURSOR} (local.get $cells)))
      (loop $nextCell
        (br_if $stop (i32.ge_u (local.get $copy) (i32.load offset={RUN_LIMIT} (local.get $cells))))
        (local.set $word (i32.shl (i32.shr_u (local.get $copy) (i32.const {CARD_SHIFT})) (i32.const 2)))
        (local.set $bit (i32.shl (i32.const 1) (i32.shr_u (local.get $copy) (i32.const {GRANULE_SHIFT}))))
        (if (i32.and (local.get $bit) (i32.load (i32.add (global.get $allocatedBits) (local.get $word))))
          (then
            (local.set $copy (i32.add (local.get $copy) (i32.load offset={RUN_CELL_SIZE} (local.get $cells))))
            (br $nextCell))))

      ;; Copy 16 bytes at a time: the first, and then the rest from the end. The last step may overlap the first.
      ;; $head gets the first four words of the payload, with no read beyond the object, which could miss the cache.
      (v128.store (i32.sub (local.get $copy) (i32.const {HEADER_SIZE}))
        (local.tee $head (v128.load (local.get $value))))
      (if (i32.gt_u (local.tee $i (local.get $size)) (i32.const 16))
        (then
          (local.set $head (v128.load offset={HEADER_SIZE} (local.get $value)))
          (loop $nextBytes
            (local.set $i (i32.sub (local.get $i) (i32.const 16)))
            (v128.store (i32.sub (i32.add (local.get $copy) (local.get $i)) (i32.const {HEADER_SIZE}))
              (v128.load (i32.add (local.get $value) (local.get $i))))
            (br_if $nextBytes (i32.gt_u (local.get $i) (i32.const 16)))))
        (else (local.set $head (i64x2.splat (i64x2.extract_lane 1 (local.get $head))))))

      (if (i32.and (local.get $mode) (i32.const {MODE_ATOMIC}))
        (then (br_if $stop (i32.ne (local.get $header) (i32.atomic.rmw.cmpxchg
          (local.get $value) (local.get $header) (i32.or (local.get $copy) (i32.const {FORWARDED}))))))
        (else (i32.store (local.get $value) (i32.or (local.get $copy) (i32.const {FORWARDED})))))
      (i32.store (local.get $slot) (local.get $copy))

      ;; The copy stands: take its cell.
      (i32.store offset={RUN_CURSOR} (local.get $cells)
        (i32.add (local.get $copy) (i32.load offset={RUN_CELL_SIZE} (local.get $cells))))
      (local.set $i (i32.add (global.get $allocatedBits) (local.get $word)))
      (i32.store (local.get $i) (i32.or (i32.load (local.get $i)) (local.get $bit)))
      (if (i32.and (local.get $mode) (i32.const {MODE_COPY_WHITE}))
        (then
          (local.set $i (i32.add (global.get $whiteBits) (local.get $word)))
          (i32.store (local.get $i) (i32.or (i32.load (local.get $i)) (local.get $bit)))))
      (local.set $totals (i64.add (local.get $totals) (local.get $share)))

      ;; A small object need not be gray if none of its slots holds anything that this collection looks at.
      (br_if $done (i32.eqz (local.tee $i (i32.and (local.get $headSlots) (i32.or (i32.const {BEYOND_HEAD})
        (i32x4.bitmask
          (i32x4.le_u (i32x4.sub (local.get $head) (local.get $firstSeen)) (local.get $spanSeen))))))))
      ;; Nor if it would be the next off the stack.
      (block $push
        (br_if $push (i32.and (local.get $bits) (i32.sub (local.get $bits) (i32.const 1))))
        (br_if $push (i32.and (local.get $i) (i32.const {BEYOND_HEAD})))
        (br_if $push (i32.le_s (local.get $budget) (i32.const 0)))
        (local.set $budget (i32.sub (local.get $budget) (i32.const 1)))
        (local.set $base (local.get $copy))
        (local.set $bits (local.get $i))
        (br $nextSlot))
      (i32.store (local.get $top) (local.get $copy))
      (local.set $top (i32.add (local.get $top) (i32.const 4))))
    (local.set $bits (i32.and (local.get $bits) (i32.sub (local.get $bits) (i32.const 1))))
    (br $nextSlot)))

  (i32.store offset={CTX_GRAY_TOP} (local.get $ctx) (local.get $top))
  (i64.store offset={CTX_PROMOTED_BYTES} (local.get $ctx)
    (i64.add (i64.load offset={CTX_PROMOTED_BYTES} (local.get $ctx)) (local.get $totals)))
  (local.get $base) (local.get $bits) (local.get $budget))
