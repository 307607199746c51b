"""The paper's theorems, and HMMs as an exponential family. `phonclass.theory` exports them."""
