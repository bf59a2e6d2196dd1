;; Symbolic differentiation, with constructors that simplify as they go.

(define (sum a b)
  (cond ((and (number? a) (number? b)) (+ a b))
        ((eqv? a 0) b)
        ((eqv? b 0) a)
        (else `(+ ,a ,b))))

(define (product a b)
  (cond ((and (number? a) (number? b)) (* a b))
        ((or (eqv? a 0) (eqv? b 0)) 0)
        ((eqv? a 1) b)
        ((eqv? b 1) a)
        (else `(* ,a ,b))))

(define (power base n)
  (case n ((0) 1) ((1) base) (else `(expt ,base ,n))))

(define (derive e x)
  (if (pair? e)
      (let* ((u (cadr e)) (du (derive u x)))
        (case (car e)
          ((+) (sum du (derive (caddr e) x)))
          ((*) (sum (product du (caddr e)) (product u (derive (caddr e) x))))
          ((expt) (product (product (caddr e) (power u (- (caddr e) 1))) du))
          ((sin) (product `(cos ,u) du))
          ((cos) (product (product -1 `(sin ,u)) du))
          (else (error "cannot differentiate" e))))
      (if (eq? e x) 1 0)))

(for-each
  (lambda (e) (write e) (display " => ") (write (derive e 'x)) (newline))
  '((+ (* 3 (expt x 2)) (+ (* a x) 5))
    (* x (sin x))
    (cos (expt x 3))))
