{{ postgres }}
