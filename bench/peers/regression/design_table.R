# Writes R's design matrices for made-up data to tests/reference/design_matrices.json.
# Usage: Rscript design_table.R OUTPUT
library(splines)
invisible(Sys.setlocale("LC_COLLATE", "C"))
set.seed(1)
made_up <- function(n, from, to) {
  data.frame(
    y = round(rnorm(n), 2), x = round(runif(n, from, to), 2), z = round(rnorm(n), 2),
    w = rpois(n, 1.2), `body mass` = round(runif(n, 50, 90)), check.names = FALSE)
}
cells <- expand.grid(a = c("mid", "low", "top"), b = c("no", "yes"), k = c(10, 2), stringsAsFactors = FALSE)
old <- cbind(made_up(24, 1, 9), cells, flag = runif(24) < 0.5, grade = rep(1:5, length.out = 24))
fresh <- cbind(made_up(3, 0.5, 11), cells[c(6, 9, 12), ], flag = TRUE, grade = c(2, 5, 5))

formulas <- c(
  "~ 1", "~ x + z", "y ~ a", "~ 0 + a + b", "~ b + a - 1", "~ -1 + x", "~ a * b", "~ a * x",
  "~ x + x:a", "~ x:a", "~ a + a:b", "~ 0 + a:b", "~ a:b + b", "~ 0 + x + x:a + b", "~ 0 + x:a + z:b",
  "~ 0 + x:z + x:z:a + z:b", "~ 0 + x + x:a", "~ x:z + x:a", "~ a * b * factor(k)", "~ a * b * x - a:b:x",
  "~ a * b - a", "~ (a + b + x)^2", "~ (x + z + w + y)^3", "~ a / x", "~ (a + b) / x", "~ a / b / x",
  "~ a + b %in% a", "~ z:x + x + z", "~ (x + z):(a + b) - z:a - x:b", "~ x - 1 + 1", "~ x + x + (z - x)",
  "y ~ . - a - `body mass`", "~ `body mass` * b + log(`body mass`)", "~ flag * x", "~ 0 + flag",
  "~ I(x > 5) + I(a == 'low' | z < 0)", "~ I(x^2) + I(x*z) + I((x+1)/2e5) + I(-z^3) + I(grade%%2)",
  "~ log(x) + log(x+0.0001, base=2):z + sqrt(x) + exp(-z) + log1p(w) + abs(z) + sin(2*pi*x)",
  "~ ifelse(z > 0, x, 0) + pmax(x - 4.5, 0) + I(grade %in% c(1, 4))", "~ factor(k) + factor(grade)",
  "~ factor(a, levels = c('top', 'mid', 'low'))", "~ relevel(factor(a), ref = 'top') * b",
  "~ ordered(grade)", "~ 0 + ordered(a) + x:ordered(k)", "~ scale(x) * scale(z)",
  "~ scale(x, center = FALSE) + scale(z, scale = FALSE) + scale(w, center = 1, scale = 4)", "~ scale(log(x)):b",
  "~ poly(x, 3)", "~ poly(x, 1) + poly(z, degree = 2, raw = TRUE)", "~ poly(x, 2) * b",
  "~ poly(x, 2):poly(z, 2)", "~ bs(x)", "~ bs(x, df = 6)", "~ bs(x, knots = c(6, 3), degree = 2)",
  "~ 0 + bs(x, 5, intercept = TRUE)", "~ bs(x, df = 3, degree = 1):b",
  "~ bs(x, df = 5, Boundary.knots = c(2, 12))", "~ bs(w, df = 4, degree = 1)",
  "~ bs(pmax(x, 4), df = 7)",
  "y ~ x + offset(log(x))", "~ offset(z) + a + offset(2 * w)")

quoted <- function(text) paste0('"', gsub("\n", "\\\\n", gsub('"', '\\\\"', text)), '"')
numbers <- function(x) paste0("[", paste(sprintf("%.12g", x), collapse = ","), "]")
as_csv <- function(table) {
  quoted(paste(capture.output(write.csv(table, row.names = FALSE, quote = FALSE)), collapse = "\n"))
}
entry <- function(text) {
  frame <- model.frame(as.formula(text), old)
  terms <- delete.response(terms(frame))
  matrix <- model.matrix(terms(frame), frame)
  new_frame <- model.frame(terms, fresh, xlev = .getXlevels(terms, frame))
  offset <- if (is.null(model.offset(frame))) numeric(0) else model.offset(frame)
  sprintf('{"formula":%s,"collinear":%s,"columns":[%s],"old":%s,"new":%s,"offset":%s}', quoted(text),
          tolower(qr(matrix)$rank < ncol(matrix)), paste(quoted(colnames(matrix)), collapse = ","),
          numbers(t(matrix)), numbers(t(model.matrix(terms, new_frame))), numbers(offset))
}
entries <- suppressWarnings(vapply(formulas, entry, ""))
writeLines(sprintf('{"made_with":%s,\n"old":%s,\n"new":%s,\n"designs":[\n%s]}', quoted(R.version.string),
                   as_csv(old), as_csv(fresh), paste(entries, collapse = ",\n")), commandArgs(TRUE)[1])
