# R's factanal on x.bin. Arguments: the numbers of rows, of variables and of factors.
source(file.path(Sys.getenv("PEER_SCRIPTS"), "timing.R"))

arguments <- as.numeric(commandArgs(trailingOnly = TRUE))
cells <- readBin("x.bin", "double", arguments[1] * arguments[2], endian = "little")
x <- matrix(cells, arguments[1], byrow = TRUE)
timed <- best_time(function() factanal(x, arguments[3], rotation = "none"))
report("factanal", "stats", timed$seconds, timed$result$uniquenesses)
