# glassoFast on the components of S.bin, at its loosest threshold that reaches the KKT bound.
# Arguments: the number of variables, the penalty, the bound. Only glassoFast's own calls are timed.
source(file.path(Sys.getenv("PEER_SCRIPTS"), "timing.R"))
library(glassoFast)

arguments <- as.numeric(commandArgs(trailingOnly = TRUE))
p <- arguments[1]
penalty <- arguments[2]
S <- matrix(readBin("S.bin", "double", p * p, endian = "little"), p)
labels <- readBin("components.bin", "double", p, endian = "little")
parts <- Filter(function(part) length(part) > 1, split(seq_len(p), labels))
blocks <- lapply(parts, function(part) list(S = S[part, part], rho = penalty * (1 - diag(length(part)))))

kkt <- function(block, precision) {
  W <- tryCatch(chol2inv(chol(precision)), error = function(e) NULL)
  if (is.null(W)) {
    return(Inf)
  }
  gap <- W - block$S
  excess <- ifelse(precision != 0, abs(gap - block$rho * sign(precision)), abs(gap) - block$rho)
  max(excess / sqrt(outer(diag(W), diag(W))))
}

solve_all <- function(threshold) lapply(blocks, function(block) glassoFast(block$S, block$rho, thr = threshold)$wi)
threshold <- 1
repeat {
  residual <- max(mapply(kkt, blocks, solve_all(threshold)))
  if (residual <= arguments[3]) break
  # Steps of √2, and longer ones while the residual is still more than ten times too large.
  threshold <- threshold / max(sqrt(2), min(10, sqrt(residual / arguments[3] / 10)))
}
timed <- best_time(function() solve_all(threshold))
diagonal <- rep(1, p)
diagonal[unlist(parts)] <- unlist(lapply(timed$result, diag))
report("glassoFast", "glassoFast", timed$seconds, diagonal)
