# All marginal variances by CHOLMOD's supernodal factor and TMB's inverse subset.
source(file.path(Sys.getenv("PEER_SCRIPTS"), "timing.R"))
suppressMessages({
  library(Matrix)
  library(TMB)
})

Q <- as(readMM("J.mtx"), "CsparseMatrix")
timed <- best_time(function() {
  Q@factors <- list() # Matrix would otherwise reuse the factor of the last repetition.
  TMB:::solveSubset(L = Cholesky(Q, super = TRUE), diag = TRUE)
})
report("TMB", c("TMB", "Matrix"), timed$seconds, timed$result)
