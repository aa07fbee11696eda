# Fits published analyses by maximum likelihood, and writes their data and estimates for
# bench/regression to compare with. The data sets come with the packages, and are not kept here.
# Usage: Rscript published.R FOLDER [RADON_CSV]
suppressPackageStartupMessages({library(lme4); library(ordinal)})
folder <- commandArgs(TRUE)[1]
dir.create(folder, showWarnings = FALSE, recursive = TRUE)
analyses <- NULL
estimates <- NULL

add <- function(name, data, formula, family, fit) {
  write.csv(data, file.path(folder, paste0(name, ".csv")), row.names = FALSE)
  model <- fit(as.formula(formula), data)
  fixed <- coef(summary(model))
  terms <- rownames(fixed)
  rows <- ifelse(terms == "(Intercept)", "Intercept",
                 paste0(ifelse(grepl("|", terms, fixed = TRUE), "cutpoints[", "b["), terms, "]"))
  values <- fixed[, 1]
  covariances <- VarCorr(model)
  for (group in names(covariances)) {
    effects <- sub("(Intercept)", "1", rownames(covariances[[group]]), fixed = TRUE)
    label <- sub("cask:batch", "batch:cask", sub("\\.[0-9]+$", "", group))
    rows <- c(rows, sprintf("sd(%s|%s)", effects, label))
    values <- c(values, sqrt(diag(covariances[[group]])))
    if (length(effects) == 2) {
      rows <- c(rows, sprintf("cor(%s)[%s, %s]", label, effects[2], effects[1]))
      values <- c(values, cov2cor(covariances[[group]])[2, 1])
    }
  }
  if (family == "gaussian") {
    rows <- c(rows, "sigma")
    values <- c(values, sigma(model))
  }
  analyses <<- rbind(analyses, data.frame(name, formula, family))
  estimates <<- rbind(estimates, data.frame(analysis = name, row = rows, estimate = values))
}

add("sleepstudy", sleepstudy, "Reaction ~ Days + (Days | Subject)", "gaussian", lmer)
add("cbpp", cbpp, "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)", "binomial",
    function(...) glmer(..., family = binomial, nAGQ = 15))
add("epilepsy", MASS::epil, "y ~ lbase * trt + lage + V4 + (1 | subject)", "poisson",
    function(...) glmer(..., family = poisson, nAGQ = 15))
add("wine", wine, "rating ~ temp + contact + (1 | judge)", "ordinal",
    function(formula, data) clmm(formula, data = data, nAGQ = 15))
add("penicillin", Penicillin, "diameter ~ 1 + (1 | plate) + (1 | sample)", "gaussian", lmer)
add("pastes", Pastes, "strength ~ 1 + (1 | batch/cask)", "gaussian", lmer)
add("dyestuff2", Dyestuff2, "Yield ~ 1 + (1 | Batch)", "gaussian", lmer)
add("grouseticks", grouseticks, "TICKS ~ factor(YEAR) + scale(HEIGHT) + (1 | LOCATION) + (1 | BROOD) + (1 | INDEX)",
    "poisson", function(...) glmer(..., family = poisson))
if (length(commandArgs(TRUE)) > 1) {
  add("radon", read.csv(commandArgs(TRUE)[2]), "log_radon ~ floor + (1 + floor || county)", "gaussian", lmer)
}
write.csv(analyses, file.path(folder, "analyses.csv"), row.names = FALSE)
write.csv(estimates, file.path(folder, "estimates.csv"), row.names = FALSE)
