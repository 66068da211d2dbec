"""Rating prediction: LDA-LFM (Aslanyan and Frasincar 2021) and the models that it is compared with.

Equation numbers and symbols are the paper's. To read the code, start with `objective` (Eqs. 2 and 3), then
the models `lfm`, `lda_first` and `lda_lfm` (Eqs. 12 to 16). Each model has two ways to minimise its one
objective: the paper's protocol (`paper_protocol`), and the default protocol, which initialises the biases
by least squares (`biases`), runs Adam to convergence (`optimization`) and selects λ (`tuning`).
"""
