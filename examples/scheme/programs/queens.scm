;; Places n queens so that none attacks another. A placement lists each queen's column, latest row first.

(define (safe? column placed)
  (let check ((rest placed) (distance 1))
    (cond ((null? rest) #t)
          ((= (car rest) column) #f)
          ((= (abs (- (car rest) column)) distance) #f)
          (else (check (cdr rest) (+ distance 1))))))

(define (queens n)
  (define (extend placed row found)
    (if (= row n)
        (cons placed found)
        (do ((column 1 (+ column 1))
             (found found (if (safe? column placed) (extend (cons column placed) (+ row 1) found) found)))
            ((> column n) found))))
  (extend '() 0 '()))

(define solutions (queens 5))
(display (length solutions))
(display " ways to place 5 queens:")
(newline)
(for-each (lambda (placed) (write placed) (newline)) solutions)
