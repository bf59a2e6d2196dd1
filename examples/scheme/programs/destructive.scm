;; Shuffles and sorts a list by rewriting its pairs. Each round also replaces some items with fresh ones, so that
;; old pairs keep coming to point at young objects: work for the write barrier.

(define (reverse! items)
  (let loop ((items items) (done '()))
    (if (null? items)
        done
        (let ((rest (cdr items)))
          (set-cdr! items done)
          (loop rest items)))))

;; Unlinks every other pair, and returns those.
(define (split! items)
  (if (or (null? items) (null? (cdr items)))
      '()
      (let ((second (cdr items)))
        (set-cdr! items (cdr second))
        (set-cdr! second (split! (cdr second)))
        second)))

;; An item is a list of one number.
(define (merge! a b)
  (cond ((null? a) b)
        ((null? b) a)
        ((< (caar b) (caar a)) (set-cdr! b (merge! a (cdr b))) b)
        (else (set-cdr! a (merge! (cdr a) b)) a)))

(define (sort! items)
  (let ((others (split! items)))
    (if (null? others) items (merge! (sort! items) (sort! others)))))

(define (scramble! items)
  (unless (null? items)
    (set-car! items (list (modulo (+ (* 37 (caar items)) 11) 101)))
    (scramble! (cdr items))))

(define items (do ((i 16 (- i 1)) (items '() (cons (list i) items))) ((= i 0) items)))

(do ((round 0 (+ round 1))) ((= round 4))
  (scramble! items)
  (set! items (sort! (reverse! items))))

(write (map car items))
(newline)
