# The peers' side of a race, for R.

# The best time of `work`, repeated for as long as gauss repeats its own, and its result.
best_time <- function(work) {
  now <- function() as.numeric(Sys.time())
  start <- now()
  best <- Inf
  repeat {
    lap <- now()
    result <- work()
    best <- min(best, now() - lap)
    if (now() - start >= as.numeric(Sys.getenv("PEER_PATIENCE"))) {
      return(list(seconds = best, result = result))
    }
  }
}

report <- function(name, packages, seconds, answer) {
  writeBin(as.numeric(answer), "answer.bin", endian = "little")
  versions <- sapply(packages, function(package) paste(package, packageVersion(package)))
  cat(name, paste(versions, collapse = ", "), seconds, sep = "\n")
}
