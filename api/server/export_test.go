package server

// StatusBatchSize lets the tests make a model that takes several messages.
const StatusBatchSize = statusBatchSize

// RoutePatterns lets the tests walk every route that the server has.
func (s *Server) RoutePatterns() []string { return s.router.Patterns() }
