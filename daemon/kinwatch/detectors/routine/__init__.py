"""An unusual hour, day or fortnight in the home's routine."""
