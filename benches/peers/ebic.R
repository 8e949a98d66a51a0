# qgraph's EBICglasso on S.bin. Arguments: the numbers of variables and of rows.
source(file.path(Sys.getenv("PEER_SCRIPTS"), "timing.R"))
suppressMessages(library(qgraph))

arguments <- as.numeric(commandArgs(trailingOnly = TRUE))
S <- matrix(readBin("S.bin", "double", arguments[1]^2, endian = "little"), arguments[1])
timed <- best_time(function() suppressWarnings(EBICglasso(S, arguments[2], verbose = FALSE)))
report("qgraph", c("qgraph", "glasso"), timed$seconds, timed$result + diag(arguments[1]))
