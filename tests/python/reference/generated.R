# R's results on generated tables. Run from this folder: Rscript generated.R

# The same table as lehmer_table in ../support.py.
lehmer_table <- function(rows, columns, groups, seed) {
  draws <- numeric((rows + groups) * columns)
  for (i in seq_along(draws)) {
    seed <- (seed * 48271) %% 2147483647
    draws[i] <- seed / 2147483647
  }
  cells <- matrix(draws, ncol = columns, byrow = TRUE)
  cells[-seq_len(groups), , drop = FALSE] + cells[(seq_len(rows) - 1) %% groups + 1, , drop = FALSE]
}

shapes <- expand.grid(rows = c(40, 300, 2000), columns = c(1, 3, 20), k = c(2, 5, 17))
kmeans_cases <- lapply(seq_len(nrow(shapes)), function(seed) {
  shape <- shapes[seed, ]
  x <- lehmer_table(shape$rows, shape$columns, 4, seed)
  fits <- lapply(c(hartigan = "Hartigan-Wong", lloyd = "Lloyd"), function(algorithm) {
    fit <- withCallingHandlers(kmeans(x, x[seq_len(shape$k), , drop = FALSE], iter.max = 300, algorithm = algorithm),
                               warning = stop)
    list(labels = paste(letters[fit$cluster], collapse = ""), inertia = fit$tot.withinss, iterations = fit$iter)
  })
  c(as.list(shape), seed = seed, fits)
})

options <- expand.grid(rows = c(8, 60), center = c(TRUE, FALSE), scale = c(TRUE, FALSE))
pca_cases <- lapply(seq_len(nrow(options)), function(seed) {
  option <- options[seed, ]
  fit <- prcomp(lehmer_table(option$rows, 12, 4, seed), center = option$center, scale. = option$scale, rank. = 3)
  c(as.list(option), list(seed = seed, sdev = fit$sdev[1:3], rotation = fit$rotation, first_scores = fit$x[1, ]))
})

jsonlite::write_json(list(kmeans = kmeans_cases, pca = pca_cases), "generated.json", auto_unbox = TRUE, digits = NA)

mixed <- data.frame(
  height = c(1.5, 1.8, NA, 1.6, 2.0, 1.7), count = c(0, 3, 3, 10, 1, NA), colour = c("red", "blue", "red", NA, "green", "blue"),
  grade = ordered(c("low", "high", "middle", "low", NA, "high"), c("low", "middle", "high")), stringsAsFactors = TRUE)
jsonlite::write_json(list(table = as.list(mixed), distances = c(cluster::daisy(mixed, "gower"))), "gower.json", digits = NA, na = "null")

loadings <- unclass(factanal(lehmer_table(200, 9, 5, 1), 3, rotation = "none", control = list(opt = list(factr = 10)))$loadings)
jsonlite::write_json(list(
  oblimin = GPArotation::oblimin(loadings, eps = 1e-7, maxit = 5000)$loadings[, ],
  quartimax = GPArotation::quartimax(loadings, normalize = TRUE, eps = 1e-7, maxit = 5000)$loadings[, ],
  bartlett = factanal(lehmer_table(200, 9, 5, 1), 3, scores = "Bartlett", control = list(opt = list(factr = 10)))$scores[1:3, ],
  regression = factanal(lehmer_table(200, 9, 5, 1), 3, scores = "regression", control = list(opt = list(factr = 10)))$scores[1:3, ]
), "rotations.json", digits = NA)
