latent_mean ~ normal(prior_mean, prior_sd);
latent_sd ~ normal(0, prior_spread);
to_vector(score) ~ std_normal();
